"""Sites with `.test` names, behind nginx and TLS on one loopback port."""

import trustme

from tests.support.nginx import nginx_serving


def https_serving(sites, port, directory):
    """`sites` has the `location` blocks of each name. Browsers are told to accept the certificate."""
    pem = directory / "sites.pem"
    trustme.CA().issue_cert(*sites).private_key_and_cert_chain_pem.write_to_path(pem)
    tls = f"listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};"
    servers = (f"server {{ {tls} server_name {name}; {locations} }}" for name, locations in sites.items())
    return nginx_serving("\n".join(servers), directory)

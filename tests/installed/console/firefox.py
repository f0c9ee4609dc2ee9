"""Debian's Firefox, kept off the network. Playwright drives only its own build of Firefox, so this uses Selenium."""

from contextlib import contextmanager

from selenium import webdriver

from tests.support.ports import port_kept_for
from tests.support.programs import require_program


@contextmanager
def firefox(preferences):
    """Its calls block, so use it in a thread."""
    options = webdriver.FirefoxOptions()
    options.binary_location = require_program("firefox-esr")
    options.accept_insecure_certs = True
    options.add_argument("--headless")
    # A `.test` name leads to loopback. Whatever else Firefox asks for goes to a proxy that refuses to connect.
    refusing = port_kept_for(options)
    offline = {
        "network.dns.forceResolve": "127.0.0.1",
        "network.dns.native_https_query": False,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": refusing,
        "network.proxy.no_proxies_on": ".test",
        "network.proxy.allow_bypass": False,
        "network.proxy.failover_direct": False,
    }
    for name, value in (offline | preferences).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(require_program("geckodriver"))) as driver:
        driver.set_window_size(1280, 900)
        driver.implicitly_wait(60)
        yield driver

"""`zajil serve`."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from zajil.app import Gateway


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on. Default 8700.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where the database and keys are kept.")] = None,
    database_url: Annotated[str | None, typer.Option(help="A postgresql:// URL, in place of SQLite.")] = None,
    role: Annotated[str | None, typer.Option(help="all, api or worker.")] = None,
    workers: Annotated[
        str | None, typer.Option(metavar="N|auto", help="Processes on the one port, on PostgreSQL. Default 1.")
    ] = None,
    public_url: Annotated[str | None, typer.Option(help="The address at which others reach Zajil.")] = None,
    dev: Annotated[bool, typer.Option("--dev", help="Allow HTTP and loopback endpoints.")] = False,
) -> None:
    """Run the gateway. It needs no configuration."""
    # Imports create many lasting objects and little garbage, so collection is off until the server is up.
    gc.disable()
    from zajil.app import open_gateway, run_until_signalled
    from zajil.app.cores import workers_wanted
    from zajil.app.tracing import warn_if_traces_cannot_be_had
    from zajil.infra.logs import configure_logging, log
    from zajil.infra.settings import load_profiles, load_settings
    from zajil.infra.settings.model import service_links

    flags = {"host": host, "port": port, "data_dir": data_dir, "database_url": database_url, "role": role}
    settings = load_settings(flags | {"workers": workers, "public_url": public_url, "dev": dev or None})
    configure_logging(settings.log_level)
    for variable in service_links():
        log.warning("ignored a variable that Kubernetes sets for a Service", variable=variable)
    warn_if_traces_cannot_be_had()
    count = workers_wanted(settings)
    if not settings.migrate:
        from zajil.app.waiting import wait_for_migration

        if not wait_for_migration(settings):
            return
    if count == 1:
        run_until_signalled(open_gateway(settings, load_profiles(), traced=True), announce)
        return

    from zajil.app.workers.supervisor import supervise

    supervise(settings, load_profiles(), count, announce)


async def announce(gateway: "Gateway", workers: int = 1) -> None:
    from zajil.infra.settings.data_dir import OPERATOR_KEY_FILE

    settings = gateway.parts.settings
    lines = [f"Zajil is listening on {gateway.url}" + ("" if settings.role == "all" else f" as {settings.role}")]
    if workers > 1:
        lines[0] += f", with {workers} workers"
    if settings.role != "worker":
        lines.append(f"  Console       {await _sign_in_link(gateway)}")
        lines.append(f"  API docs      {gateway.parts.public_url}/docs")
    if not settings.operator_key:
        lines.append(f"  Operator key  {settings.data_dir / OPERATOR_KEY_FILE}")
    if settings.dev:
        lines.append("  --dev allows HTTP and loopback endpoints for every account. Leave it off in production.")
    typer.echo("\n".join(lines))


async def _sign_in_link(gateway: "Gateway") -> str:
    from zajil.core.errors import Unavailable

    # Anywhere but on a terminal, the link would land in a log that others can read.
    if not (gateway.parts.settings.dev or (sys.stdout and sys.stdout.isatty())):
        return f"{gateway.parts.public_url}/ (for a link that signs you in, run: zajil sign-in)"
    try:
        return f"{await gateway.parts.sessions.create_operator_link()} (signs in once, within an hour)"
    except Unavailable:
        # A full disk must not stop a server that can still be read from.
        return f"{gateway.parts.public_url}/ (no sign-in link: the database cannot be written to)"

"""`zajil serve`."""

import gc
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
    public_url: Annotated[str | None, typer.Option(help="The address at which others reach Zajil.")] = None,
    dev: Annotated[bool, typer.Option("--dev", help="Allow HTTP and loopback endpoints.")] = False,
) -> None:
    """Run the gateway. It needs no configuration."""
    # Importing makes much that lives for good and little garbage. Collection resumes once the server is up.
    gc.disable()
    from zajil.app import open_gateway, run_until_signalled
    from zajil.config import load_profiles, load_settings
    from zajil.telemetry import configure_logging

    flags = {"host": host, "port": port, "data_dir": data_dir, "database_url": database_url, "role": role}
    settings = load_settings(flags | {"public_url": public_url, "dev": dev or None})
    configure_logging(settings.log_level)
    run_until_signalled(open_gateway(settings, load_profiles()), announce)


async def announce(gateway: "Gateway") -> None:
    from zajil.config.data_dir import OPERATOR_KEY_FILE

    settings = gateway.services.settings
    lines = [f"Zajil is listening on {gateway.url}" + ("" if settings.role == "all" else f" as {settings.role}")]
    if settings.role != "worker":
        lines.append(f"  Console       {await _sign_in_link(gateway)}")
        lines.append(f"  API docs      {gateway.services.public_url}/docs")
    if not settings.operator_key:
        lines.append(f"  Operator key  {settings.data_dir / OPERATOR_KEY_FILE}")
    if settings.dev:
        lines.append("  --dev allows HTTP and loopback endpoints for every account. Leave it off in production.")
    typer.echo("\n".join(lines))


async def _sign_in_link(gateway: "Gateway") -> str:
    from zajil.actions.sessions import create_operator_link
    from zajil.domain.errors import Unavailable

    try:
        return f"{await create_operator_link(gateway.services)} (signs in once, within an hour)"
    except Unavailable:
        # A full disk must not stop a server that can still be read from.
        return f"{gateway.services.public_url}/ (no sign-in link: the database cannot be written to)"

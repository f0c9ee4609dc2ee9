"""`zajil migrate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from zajil.cli.data_care import DatabaseUrl, DataDir, settings_from

if TYPE_CHECKING:
    from zajil.db.engines.schema import Plan

_PENDING, _PENDING_WITH_A_PAUSE = 3, 4


def migrate(
    check: Annotated[
        bool,
        typer.Option("--check", help="Only list what is pending. Exit with 3 if anything is, 4 for a pause."),
    ] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Bring the database up to date for this release. On PostgreSQL, servers go on serving."""
    import asyncio

    from zajil.db.engines import schema
    from zajil.db.engines.opening import open_database
    from zajil.db.tools.existing import plan_of

    settings = settings_from(data_dir=data_dir, database_url=database_url, migrate=True)
    plan = asyncio.run(plan_of(settings))
    if not plan.is_pending:
        newer = "" if plan.current == schema.latest() else ", from a newer Zajil. This one may use it"
        typer.echo(f"Nothing is pending. The database has schema {plan.current}{newer}.")
        return
    typer.echo("\n".join(_describe(plan)))
    if check:
        typer.echo(_advice(plan, is_shared=settings.on_postgres))
        raise typer.Exit(_PENDING_WITH_A_PAUSE if plan.needs_pause or plan.shut_out else _PENDING)

    async def run() -> None:
        await (await open_database(settings)).close()

    asyncio.run(run())
    typer.echo(f"Done. The database has schema {schema.latest()}.")


def _describe(plan: "Plan") -> list[str]:
    if plan.current is None:
        return ["The database is empty. Pending:", "  all of its tables"]
    return [
        f"The database has schema {plan.current}. Pending:",
        *(f"  migration {it.revision}: {it.purpose}" for it in plan.migrations),
        *(f"  index {name}" for name in plan.indexes),
    ]


def _advice(plan: "Plan", *, is_shared: bool) -> str:
    from zajil.db import processes

    if plan.needs_pause:
        return "This needs a pause, and only a backup leads back. Take one, and stop every process first."
    if plan.shut_out:
        return f"This needs a pause unless older processes are replaced first. {processes.named(plan.shut_out)}"
    if plan.current is None:
        return "This needs no pause."
    how = "Running processes go on serving" if is_shared else "Restart the server on the new release"
    return f"This needs no pause. {how}, and the release of schema {plan.current} can still start afterwards."

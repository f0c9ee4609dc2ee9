"""`zajil doctor`."""

import typer

from zajil.cli.data_care import DatabaseUrl, DataDir, settings_from
from zajil.cli.options import AsJson
from zajil.cli.output import print_json, printable


def doctor(data_dir: DataDir = None, database_url: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Check the installation, and say what to do about each finding. Exit with 1 if any is a problem.

    Run it with the servers' settings. It changes nothing.
    """
    import asyncio

    from zajil.app.doctor import examine
    from zajil.core.clock import Clock

    findings = asyncio.run(examine(settings_from(data_dir=data_dir, database_url=database_url), Clock()))
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        for subject, level, fact, advice in findings:
            typer.echo(f"{level:<9}{subject:<14}{printable(fact)}")
            if advice:
                typer.echo(f"{'':<23}{printable(advice)}")
    if any(finding.level == "problem" for finding in findings):
        raise typer.Exit(1)

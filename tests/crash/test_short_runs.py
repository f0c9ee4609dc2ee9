"""The crash test in small: real processes, and each kind of fault once."""

from tests.crash.report import render
from tests.crash.run import crash_test


async def test_nothing_is_lost_doubled_or_reordered_through_each_kind_of_fault(engine, tmp_path):
    kinds = {"sqlite": 7, "postgres": 13}[engine]

    report = await crash_test(engine, tmp_path, events=800, faults=kinds, seed=1)

    assert report.passed, render([report])
    assert report.faults.total() == kinds
    assert report.ledger.accepted == 800
    assert report.ledger.through_svix
    assert any(event.downgraded for event in report.ledger.events.values())
    assert report.ledger.through["outbox"] == {"sqlite": 0, "postgres": 80}[engine]


async def test_without_faults_nothing_is_repeated(engine, tmp_path):
    report = await crash_test(engine, tmp_path, events=500, faults=0, seed=1)

    assert report.passed, render([report])
    assert (report.ledger.accepted, report.ledger.repeated) == (500, 0)

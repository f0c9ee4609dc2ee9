"""The crash test's judge notices each thing that it looks for."""

from collections import Counter

import pytest

from tests.crash.ledger import ORDERED, Event, Ledger
from tests.crash.report import Report

FIRST, SECOND = (0, "evt_0", b"[0]", True), (1, "evt_1", b"[1]", True)
REFUSED = (0, "evt_0", b"[0]", False)


def report_of(arrivals, faults):
    ledger = Ledger()
    for serial in range(2):
        event = Event(serial, "stock.moved", "key", b"%d" % serial)
        ledger.expect(event)
        ledger.accept(event, f"evt_{serial}")
    for serial, id, body, taken in arrivals:
        ledger.arrive(ORDERED, serial, id, body, taken=taken)
    return Report("sqlite", ledger, Counter(faults), [], 0)


@pytest.mark.parametrize(
    ("breach", "arrivals"),
    [
        ("lost", [FIRST]),
        ("lost", [FIRST, (1, "evt_1", b"[1]", False)]),
        ("made into two events", [FIRST, SECOND, (1, "evt_2", b"[1]", True)]),
        ("made into two events", [FIRST, (1, "evt_2", b"[1]", True)]),
        ("arrived with other bytes", [FIRST, SECOND, (1, "evt_1", b"[1 ]", True)]),
        ("arrived with other bytes", [FIRST, (1, "evt_1", b"[7]", True)]),
        ("out of order", [SECOND, FIRST]),
        ("out of order", [REFUSED, SECOND, FIRST]),
        ("arrived though never committed", [FIRST, SECOND, (-1, "evt_9", b"[-1]", True)]),
    ],
)
def test_a_breach_fails_the_run_under_its_own_name(breach, arrivals):
    report = report_of(arrivals, ["SIGKILL"])
    assert [name for name, count in report.breaches().items() if count] == [breach]
    assert not report.passed


def test_a_true_repeat_fails_only_a_run_without_faults():
    assert report_of([REFUSED, FIRST, SECOND], []).passed
    assert report_of([FIRST, SECOND, FIRST], ["SIGKILL"]).passed
    assert not report_of([FIRST, SECOND, FIRST], []).passed

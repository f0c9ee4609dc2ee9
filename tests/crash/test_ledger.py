"""The crash test's judge notices each thing that it looks for."""

import json
from collections import Counter

import pytest

from tests.crash.ledger import FULL_ENDPOINTS_OF_TYPE, ORDERED, Event, Ledger
from tests.crash.receiver import Receiver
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


def test_any_wrong_count_of_usage_fails_the_run():
    right = {"events": 2, "bytes": 2, "deliveries": 2, "attempts": 3, "delivered": 2, "dead": 0}
    for usage in (right, *(right | {name: count + 1} for name, count in right.items())):
        report = report_of([REFUSED, FIRST, SECOND], ["SIGKILL"])
        report.ledger.compare_usage(usage, logged_attempts=3)
        assert report.passed == (usage is right)


@pytest.mark.parametrize(("endpoint", "own", "other"), [("telm", b"[new]", b"[old]"), ("polled", b"[old]", b"[new]")])
def test_an_event_in_another_version_than_its_endpoints_is_noticed(endpoint, own, other):
    for body in (own, other):
        ledger = Ledger()
        ledger.expect(Event(0, "user.joined", "key", b"new", downgraded=b"old"))
        ledger.arrive(endpoint, 0, "evt_0", body, taken=True)
        breaches = Report("sqlite", ledger, Counter(), [], 0).breaches()
        assert (breaches["arrived in another version"], sum(breaches.values())) == (body is other, body is other)


def test_a_true_repeat_fails_only_a_run_without_faults():
    assert report_of([REFUSED, FIRST, SECOND], []).passed
    assert report_of([FIRST, SECOND, FIRST], ["SIGKILL"]).passed
    assert not report_of([FIRST, SECOND, FIRST], []).passed


class FullRun:
    """Three events of one ordering key that came from a broker, so that only their arrivals give their ids."""

    def __init__(self, endpoint):
        self.endpoint, self.ledger = endpoint, Ledger(FULL_ENDPOINTS_OF_TYPE)
        self.receiver = Receiver(self.ledger)
        self.type = "stock.moved" if endpoint.endswith(ORDERED) else "order.paid"
        for serial in range(3):
            event = Event(serial, self.type, "key", b'{"serial": %d}' % serial)
            self.ledger.expect(event)
            self.ledger.accept(event)
            for other in set(FULL_ENDPOINTS_OF_TYPE[self.type]) - {endpoint}:
                self.ledger.arrive(other, serial, f"evt_{serial}", envelope(serial), taken=True)

    def take(self, id, *serials, separator=b","):
        self.receiver.note(self.endpoint, b"[%b]" % separator.join(map(envelope, serials)), id)

    def refuse(self, id, *serials):
        with self.receiver.troubled("500"):
            self.take(id, *serials)

    def breaches(self):
        report = Report("sqlite", self.ledger, Counter(["SIGKILL"]), [], 0)
        found = [name for name, count in report.breaches().items() if count]
        assert report.passed == (not found)
        return found


def envelope(serial, id=None):
    return json.dumps({"id": id or f"evt_{serial}", "data": {"serial": serial}}).encode()


@pytest.mark.parametrize("broker", ["kafka", "rabbitmq"])
@pytest.mark.parametrize(
    ("suffix", "held", "breaches"),
    [
        ("", [(2,), (0,), (1,), (0,)], []),
        ("", [(0,), (2,)], ["lost"]),
        ("", [(0,), (1,), (2,), (1, "evt_9")], ["made into two events"]),
        ("-ordered", [(0,), (1,), (0,), (2,)], []),
        ("-ordered", [(0,), (1,)], ["lost"]),
        ("-ordered", [(0,), (2,), (1,)], ["out of order"]),
    ],
)
def test_what_a_broker_holds_is_judged_apart_from_the_other_endpoints(broker, suffix, held, breaches):
    run = FullRun(broker + suffix)
    for message in held:
        run.receiver.note(run.endpoint, envelope(*message))
    assert run.breaches() == breaches


CHANGED = ["batches whose members, id or bytes changed"]


@pytest.mark.parametrize("endpoint", ["batched", "batched-ordered"])
@pytest.mark.parametrize(
    ("later", "breaches"),
    [
        ([("a", 0, 1), ("b", 2)], []),
        ([("a", 0, 1), ("b", 2), ("a", 0, 1)], []),
        ([("a", 0, 1)], ["lost"]),
        ([("c", 0, 1), ("b", 2)], CHANGED),
        ([("a", 0, 1, 2)], CHANGED),
        ([("a", 0), ("b", 1, 2)], CHANGED),
        ([("a", 0, 1), ("a", 2)], CHANGED),
    ],
)
def test_a_refused_batch_must_come_again_as_it_was(endpoint, later, breaches):
    run = FullRun(endpoint)
    run.refuse("a", 0, 1)
    for batch in later:
        run.take(*batch)
    assert run.breaches() == breaches


def test_a_batch_with_the_same_members_must_have_the_same_bytes():
    run = FullRun("batched")
    run.refuse("a", 0, 1, 2)
    run.take("a", 0, 1, 2, separator=b", ")
    assert run.breaches() == CHANGED


def test_order_must_hold_within_a_batch():
    run = FullRun("batched-ordered")
    run.take("a", 0, 2, 1)
    assert run.breaches() == ["out of order"]


def test_a_batch_must_not_overtake_one_that_was_refused():
    run = FullRun("batched-ordered")
    run.refuse("a", 0, 1)
    run.take("b", 2)
    run.take("a", 0, 1)
    assert run.breaches() == ["out of order"]

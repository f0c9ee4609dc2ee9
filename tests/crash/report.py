"""One run's figures, and its verdict."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from tests.crash.ledger import Ledger


@dataclass
class Report:
    database: str
    ledger: Ledger
    faults: Counter[str]
    recoveries: list[float]
    seconds: float

    def breaches(self):
        """Return the counts that must be 0."""
        ledger = self.ledger
        return {
            "lost": len(ledger.lost()),
            "made into two events": len(ledger.doubled),
            "arrived with other bytes": len(ledger.altered),
            "arrived in another version": len(ledger.misshapen),
            "out of order": len(ledger.out_of_order),
            "batches whose members, id or bytes changed": len(ledger.regrouped),
            "arrived though never committed": len(ledger.uninvited),
            "counts of usage that are wrong": len(ledger.miscounted),
            "other errors": ledger.errors.total(),
        }

    @property
    def passed(self):
        return not any(self.breaches().values()) and bool(self.faults or not self.ledger.repeated)

    def figures(self):
        ledger, recoveries = self.ledger, self.recoveries or [0]
        counts = {
            "faults": self.faults.total(),
            "events accepted": ledger.accepted,
            "of those, through the outbox": ledger.through["outbox"],
            "of those, through Svix's API": len(ledger.through_svix),
            "of those, from Kafka": ledger.through["kafka"],
            "of those, from RabbitMQ": ledger.through["rabbitmq"],
            "of those, in version 2": sum(bool(it.downgraded and it.accepted_at) for it in ledger.events.values()),
            "outbox rows rolled back": ledger.rolled_back,
            "deliveries owed": len(ledger.owed()),
            "delivered": ledger.delivered,
            "repeated": ledger.repeated,
            "batches": len(ledger.batches),
            "batches sent again": ledger.batches_resent,
            **self.breaches(),
        }
        times = {"time to recover, median": median(recoveries), "time to recover, longest": max(recoveries)}
        return {
            **{name: f"{count:,}" for name, count in counts.items()},
            **{name: f"{seconds:.1f} s" for name, seconds in times.items()},
            "whole run": f"{self.seconds:.0f} s",
            "verdict": "passed" if self.passed else "FAILED",
        }

    def notes(self):
        faults = ", ".join(f"{kind} ({count})" for kind, count in sorted(self.faults.items())) or "none"
        errors = [f"Error on {self.database} ({count}): {error}" for error, count in self.ledger.errors.most_common(5)]
        errors += [f"Usage has {said} {name}, not {due}." for name, (said, due) in self.ledger.miscounted.items()]
        return [f"Faults on {self.database}: {faults}.", *errors]


def render(reports):
    """Return a Markdown table with a column for each database, then the notes."""
    columns = [{"": report.database, **report.figures()} for report in reports]
    rows = [f"| {name:42} | {' | '.join(f'{column[name]:>8}' for column in columns)} |" for name in columns[0]]
    rows.insert(1, f"|{'-' * 44}|{'---------:|' * len(columns)}")
    return "\n".join([*rows, "", *(note for report in reports for note in report.notes())])

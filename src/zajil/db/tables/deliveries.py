"""Deliveries. One is in `queue` until it finishes, and then in `deliveries`. A replay moves it back."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, SmallInteger, Table, Text

from zajil.db.tables.columns import Id, Key, Time, metadata, partial, required, sealed

# A finished delivery's `outcome`. One that was delivered has its reply's status code, or `ACKNOWLEDGED` by a poller.
DEAD, SKIPPED, ACKNOWLEDGED = 0, 1, 2


def _of_any_delivery() -> list[Column[Any]]:
    """What moves with a delivery from one table to the other."""
    return [
        required("created_at", Time),
        required("account_key", Integer),
        required("endpoint_key", Integer),
        required("attempt_count", Integer),
        Column("status_code", SmallInteger),
        required("test", Boolean),
        # Whether a person asked for the attempt: in the queue its next one, and in the log its last.
        Column("manual", Boolean),
        Column("id", Id("dlv"), primary_key=True),
        required("event_id", Id("evt")),
        required("type", Key),
        Column("cause", Text),
        # The group that matched, where that is not the event's first.
        Column("group_json", Text),
        # Set only for an automation run that gave its own address.
        Column("run_url", Text),
        sealed("run_basic_auth", nullable=True),
        # The batch that it is in or, once it has finished, was last sent in. A replay does not keep it.
        Column("batch_id", Id("bat")),
        # The version that it is sent in. Null where its type had only one.
        Column("event_version", SmallInteger),
    ]


def _of_an_attempt() -> list[Column[Any]]:
    """`details` is read and written by `engine.log.packing`."""
    return [Column("attempt_id", Id("att")), Column("details", LargeBinary), Column("started_at", Time)]


queue = Table(
    "queue",
    metadata,
    # When it may next be sent or, while a poller has it, when that lease ends.
    required("due_at", Time),
    # When its present schedule began: at creation, or at the last replay.
    required("queued_at", Time),
    # Marks it as in flight. No index has it, so on PostgreSQL a claim writes no index entry.
    Column("lease_token", BigInteger),
    *_of_any_delivery(),
    # `queued` (due or not), `blocked` behind its ordering key, `scheduled` for its `deliver_at`, or `polled`.
    required("phase", Key),
    # How many of the retry schedule's delays it has used. Here and in the counts below, null is none.
    Column("step", Integer),
    # Claims in a row that ended with no attempt recorded.
    Column("crashes", Integer),
    Column("fallback_secret", Integer),
    # Set only for an ordered endpoint: its ordering group, and its place there.
    Column("ordering_key", Key),
    Column("seq", BigInteger),
    # The number of the rendering that its attempts send, and that rendering's size.
    Column("rendering", Integer),
    Column("body_size", Integer),
    # Set where `event_version` is older than its event's: the size of the data in that version.
    Column("downgraded_size", Integer),
    # When it was due before a recovery brought it forward, and how often that has happened.
    Column("resume_at", Time),
    Column("early_count", Integer),
    # How long its last attempt was told to wait, in microseconds. No recovery cuts that short.
    Column("asked_wait", BigInteger),
    # The attempt that a poller holds, which no list shows until it has ended.
    *_of_an_attempt(),
    partial("queue_due", "endpoint_key", "due_at", where="phase = 'queued'"),
    Index("queue_by_event", "event_id"),
    # It begins with the account, which the worker's statements never name, so no planner picks it for them.
    Index("queue_by_endpoint", "account_key", "endpoint_key", "id"),
    partial("queue_in_group", "endpoint_key", "ordering_key", "seq", where="ordering_key IS NOT NULL"),
    partial("queue_in_batch", "batch_id", where="batch_id IS NOT NULL"),
    partial("queue_scheduled", "due_at", where="phase = 'scheduled'"),
    partial("queue_scheduled_by_account", "account_key", "due_at", "id", where="phase = 'scheduled'"),
    partial("queue_polled", "due_at", where="phase = 'polled'"),
    partial("queue_tests", "account_key", where="test"),
)

deliveries = Table(
    "deliveries",
    metadata,
    # The time in its id, in whole seconds. Lists find rows by this and then sort each second's by id: an index on the
    # id itself would take five times the room on PostgreSQL, which stores a repeated key once.
    required("id_second", BigInteger),
    required("finished_at", Time),
    *_of_any_delivery(),
    # The attempt that finished it, if one did. That has no row in `attempts`.
    *_of_an_attempt(),
    required("outcome", SmallInteger),
    # Set unless that attempt was a prompt first success, which an endpoint's list finds through the delivery's id.
    Column("late", Boolean),
    # Null is `created_at`.
    Column("queued_at", Time),
    Index("deliveries_by_event", "event_id"),
    Index("deliveries_by_account", "account_key", "outcome", "id_second"),
    Index("deliveries_by_endpoint", "endpoint_key", "outcome", "id_second"),
    partial("deliveries_dead", "finished_at", where=f"outcome = {DEAD}"),
    partial("deliveries_by_cause", "account_key", "cause", "id_second", where="cause IS NOT NULL"),
    partial("deliveries_by_failure_code", "account_key", "status_code", "id_second", where="cause IS NOT NULL"),
    partial("deliveries_in_batch", "batch_id", where="batch_id IS NOT NULL"),
    partial("deliveries_late", "endpoint_key", "attempt_id", where="late"),
    partial("deliveries_tests", "account_key", "id_second", where="test"),
)

DELIVERY_TABLES = (queue, deliveries)

# The attempts that did not finish their deliveries, and those that did before a replay.
attempts = Table(
    "attempts",
    metadata,
    required("ended_at", Time),
    required("endpoint_key", Integer),
    Column("delivery_id", Id("dlv"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("status_code", SmallInteger),
    Column("manual", Boolean),
    required("event_id", Id("evt")),
    required("type", Key),
    Column("cause", Text),
    *_of_an_attempt(),
    Column("batch_id", Id("bat")),
    Index("attempts_by_endpoint", "endpoint_key", "attempt_id"),
    partial("attempts_in_batch", "batch_id", where="batch_id IS NOT NULL"),
)

# What many of an endpoint's requests had in common. Their attempts name it by its hash.
request_templates = Table(
    "request_templates",
    metadata,
    Column("endpoint_key", Integer, primary_key=True, autoincrement=False),
    Column("hash", LargeBinary, primary_key=True),
    required("content", Text),
    # Every delivery that uses it was made before this.
    required("needed_before", Time),
)

# What a transformation made of a delivery.
renderings = Table(
    "renderings",
    metadata,
    Column("delivery_id", Id("dlv"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    required("method", Text),
    required("headers", Text),
    required("body", LargeBinary),
    # The endpoint's, when this was made.
    Column("shape_version", Integer),
    # A URL that the code changed and, if it had variables, the headers and the body in place of their own columns.
    sealed("sealed", nullable=True),
)

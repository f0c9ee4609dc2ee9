"""What people set up, and the record of their doing so."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Identity,
    Index,
    Integer,
    Table,
    Text,
)

from zajil.db.tables.columns import Json, Key, Time, metadata, partial, required, sealed

installation = Table(
    "installation",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    sealed("key_check", nullable=False),
    required("operator_key_hash", Text),
    required("catalogue_version", BigInteger),
    # Set by a migration that took names for built-in profiles, and cleared once start-up has checked `zajil.toml`.
    Column("renamed_profiles", Json),
    # The ids of those that a stored value may be under. See `db/master_keys.py`.
    Column("master_keys", Json),
    sealed("token_secret", nullable=True),
)

# Every key that an account or an endpoint has ever had. No row is deleted, so none is issued again.
issued_keys = Table("issued_keys", metadata, Column("key", Integer, Identity(), primary_key=True))

accounts = Table(
    "accounts",
    metadata,
    Column("id", Key, primary_key=True),
    # Never null, but SQLite cannot add a column that says so.
    Column("key", Integer),
    # Orders the list by age, which an id that the caller chose cannot.
    required("position", Key),
    # Changes with anything that a process may have cached about the account's endpoints.
    required("version", BigInteger),
    Column("name", Text),
    required("admin_emails", Json),
    Column("locale", Text),
    sealed("automation_secret", nullable=False),
    required("automation_secret_set_at", Time),
    required("created_at", Time),
    Column("deleted_at", Time),
    Column("max_endpoints", Integer),
    Column("max_events_per_second", Double),
    # Null is the server's.
    Column("retention_days", Double),
    Column("uid", Key),
    Column("metadata", Json),
    # Null until it is first changed.
    Column("updated_at", Time),
    Index("accounts_by_key", "key", unique=True),
    Index("accounts_by_position", "position"),
    partial("accounts_by_retention", "retention_days", where="retention_days IS NOT NULL"),
    partial("accounts_by_uid", "uid", where="uid IS NOT NULL", unique=True),
    partial("accounts_deleted", "deleted_at", where="deleted_at IS NOT NULL"),
)

endpoints = Table(
    "endpoints",
    metadata,
    Column("id", Key, primary_key=True),
    Column("key", Integer),
    required("account_id", Key),
    required("position", Key),
    Column("revision", Integer, nullable=False, server_default="1"),
    # The settings that queries filter by or list. All others are in its revision.
    Column("uid", Text),
    Column("kind", Text),
    required("profile", Text),
    # Whether its profile does. A process that lacks the profile still needs this to route events.
    Column("passes_through", Boolean),
    required("url", Text),
    required("internal", Boolean),
    required("ordered", Boolean),
    Column("all_accounts", Boolean),
    required("event_types", Json),
    # JSON as it was written, so that its numbers stay exact.
    Column("filter", Text),
    Column("max_concurrency", Integer),
    Column("max_requests_per_second", Double),
    # Counts the changes to its URL, its code and its variables, which outdate its renderings. Null is none.
    Column("shape_version", Integer),
    # Marks of the certificates whose expiry has had its notice.
    Column("tls_warned", Text),
    # Of the current secret, where the profile signs with a private key.
    Column("public_key", Text),
    # The private types that the operator has subscribed it to. One counts only while `event_types` names it too.
    Column("private_types", Json),
    # What only Svix's dialect reads.
    Column("svix_json", Text),
    Column("updated_at", Time),
    Column("disabled_at", Time),
    Column("disabled_reason", Text),
    # While its URL awaits verification `disabled_at` is set too, with the reason "unverified" if there is no other.
    Column("unverified_since", Time),
    Column("challenge_at", Time),
    Column("secret_set_at", Time),
    required("created_at", Time),
    Column("deleted_at", Time),
    Index("endpoints_by_key", "key", unique=True),
    Index("endpoints_by_account", "account_id", "position"),
    # Not unique: an account may choose the uid of a private endpoint, which does not exist for it.
    partial("endpoints_by_uid", "account_id", "uid", where="uid IS NOT NULL"),
    partial("endpoints_private", "account_id", where="private_types IS NOT NULL"),
    partial("endpoints_for_all_accounts", "account_id", where="all_accounts"),
    partial("endpoints_disabled", "account_id", where="disabled_at IS NOT NULL"),
    partial("endpoints_unverified", "challenge_at", where="unverified_since IS NOT NULL"),
    partial("endpoints_deleted", "deleted_at", where="deleted_at IS NOT NULL"),
)

# A change of settings inserts the next revision and deletes this one, whose code may hold a token.
endpoint_revisions = Table(
    "endpoint_revisions",
    metadata,
    Column("endpoint_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    # A JSON object. It is text, so that a damaged one fails no query that reads other endpoints too.
    required("settings", Text),
)

# One row for each credential that an endpoint has now, so that a damaged one fails only whoever needs it.
endpoint_credentials = Table(
    "endpoint_credentials",
    metadata,
    Column("endpoint_id", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    sealed("sealed", nullable=False),
    # What callers may read of it.
    Column("shown", Json),
)

# What sending has learnt about an endpoint. Each endpoint has one row, which is locked before the endpoint's own.
endpoint_health = Table(
    "endpoint_health",
    metadata,
    Column("endpoint_id", Key, primary_key=True),
    required("failure_count", BigInteger),
    Column("failing_since", Time),
    Column("last_success_at", Time),
    required("window_size", Integer),
    Column("next_send_at", Time),
    # Timeouts in a row. Null is none.
    Column("timeout_count", BigInteger),
    # Set by a receiver's Retry-After.
    Column("paused_until", Time),
    # Set while it is failing. `failing_since` begins with any failure, and enabling clears that.
    Column("outage_since", Time),
    Column("outage_announced", Boolean),
    # Outlasts the outage, to space the notices of one that flaps.
    Column("outage_noticed_at", Time),
    # Set while a recovery is bringing deliveries forward: its time, and the last delivery that was looked at.
    Column("recovered_at", Time),
    Column("recovery_cursor", Text),
    # The last revision that changed where or how requests are sent. A reply to an earlier one says nothing of health.
    Column("since_revision", Integer),
    # The rest of `core.outages.Outage`, which describes them.
    Column("own_failure_count", BigInteger),
    Column("own_failing_since", Time),
    Column("has_dead_letter", Boolean),
    Column("failure_cause", Text),
    Column("failure_status_code", Integer),
    # `core.health.Health` describes it.
    Column("waits_for_worker", Boolean),
    partial("endpoint_health_with_dead_letters", "endpoint_id", where="has_dead_letter IS NOT NULL"),
    partial("endpoint_health_in_outage", "endpoint_id", where="outage_since IS NOT NULL"),
    partial("endpoint_health_recovering", "endpoint_id", where="recovered_at IS NOT NULL"),
)

secrets = Table(
    "secrets",
    metadata,
    Column("endpoint_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    sealed("sealed", nullable=False),
    Column("expires_at", Time),
    # Whether the receiver has taken it since it was replaced.
    Column("was_accepted", Boolean),
    # Hashes of all that came before it.
    sealed("replaced", nullable=True),
    partial("secrets_expiring", "expires_at", where="expires_at IS NOT NULL"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Key, primary_key=True),
    required("hash", Key),
    required("role", Text),
    Column("account_id", Key),
    Column("endpoint_id", Key),
    Column("name", Text),
    required("created_at", Time),
    Column("from_portal", Boolean),
    Column("expires_at", Time),
    # When the notice of its expiry is due. Null once that has been raised.
    Column("warn_at", Time),
    Column("last_used_at", Time),
    partial("api_keys_to_warn_of", "warn_at", where="warn_at IS NOT NULL"),
    Index("api_keys_by_hash", "hash", unique=True),
    Index("api_keys_by_account", "account_id", "id"),
)

# Sign-in links that are not yet used, and the console sessions that links and keys have opened.
sessions = Table(
    "sessions",
    metadata,
    Column("hash", Key, primary_key=True),
    required("is_link", Boolean),
    # The key behind it. Deleting that key ends it.
    required("key_hash", Text),
    required("actor", Text),
    required("role", Text),
    Column("account_id", Key),
    Column("endpoint_id", Key),
    required("expires_at", Time),
    Column("label", Text),
    Column("actor_label", Text),
    Column("return_url", Text),
    Column("locale", Text),
    Column("session_seconds", Integer),
    # However late a link is followed, its session is over by then.
    Column("ends_by", Time),
    # Language, theme and time zone.
    Column("choices", Json),
    Column("feature_flags", Json),
    Index("sessions_expiring", "expires_at"),
    Index("sessions_by_account", "account_id", "actor"),
)

# The answers to requests that had an Idempotency-Key. While the first request runs, there is no status yet.
kept_replies = Table(
    "kept_replies",
    metadata,
    # Of the caller, the route and the key.
    Column("hash", Key, primary_key=True),
    Column("account_id", Key),
    # The test event that the reply describes. Erasing that event erases the reply.
    Column("event_id", Text),
    required("claim", Text),
    Column("status", Integer),
    sealed("sealed", nullable=True),
    required("expires_at", Time),
    Index("kept_replies_expiring", "expires_at"),
    Index("kept_replies_by_account", "account_id"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Key, primary_key=True),
    Column("account_id", Key),
    required("at", Time),
    required("actor", Text),
    required("action", Text),
    required("target", Text),
    required("details", Json),
    Column("actor_label", Text),
    # It was about a private endpoint or event when it was written, and stays hidden once that is gone.
    Column("private", Boolean),
    Column("actor_role", Text),
    # What its target was called at the time, since that may be deleted first.
    Column("target_name", Text),
    Column("changes", Json),
    # It moves here from `account_id` at erasure, so that a new account with the same id starts with no entries.
    Column("deleted_account_id", Key),
    Index("audit_by_account", "account_id", "id"),
    partial("audit_by_deleted_account", "deleted_account_id", "id", where="deleted_account_id IS NOT NULL"),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Key, primary_key=True),
    # Null for a notice to the operator.
    Column("account_id", Key),
    required("kind", Text),
    required("facts", Json),
    required("locale", Text),
    required("recipients", Json),
    required("created_at", Time),
    Column("mail_due_at", Time),
    required("mail_attempts", Integer),
    Column("mailed_at", Time),
    # As in the audit log.
    Column("private", Boolean),
    Index("notices_by_account", "account_id", "id"),
    partial("notices_to_mail", "mail_due_at", where="mail_due_at IS NOT NULL"),
)

event_types = Table(
    "event_types",
    metadata,
    Column("name", Key, primary_key=True),
    required("position", Key),
    required("description", Text),
    required("created_at", Time),
    Column("archived", Boolean),
    Column("updated_at", Time),
    Column("svix_json", Text),
    Column("private", Boolean),
    # See `core.versions.CurrentVersions`. Null until the first change.
    Column("current_versions", Json),
    # The paths in its events' data that become tags, and when they were last changed. Earlier events lack those tags.
    Column("tags_from", Json),
    Column("tags_from_at", Time),
    Index("event_types_by_position", "position"),
    partial("event_types_private", "name", where="private"),
)

# Every type has a version 1, and its versions are numbered with no gaps.
event_type_versions = Table(
    "event_type_versions",
    metadata,
    Column("name", Key, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("schema_json", Text),
    Column("example_json", Text),
    # Its schema describes `data`, and refuses nothing.
    Column("documents_only", Boolean),
    Column("downgrade", Text),
    # In ISO 8601. Set once it is deprecated.
    Column("sunset_date", Text),
    # While accounts are still to be told of that: the id of the last that was, or empty.
    Column("notified_through", Text),
    required("created_at", Time),
)

sources = Table(
    "sources",
    metadata,
    Column("id", Key, primary_key=True),
    required("account_id", Key),
    required("adapter", Key),
    required("allowed_source_ips", Json),
    required("is_default", Boolean),
    required("created_at", Time),
    Column("name", Text),
    Column("options", Json),
    # Orders the list by age, which a chosen id cannot. Null where the id itself does.
    Column("position", Key),
    # Whether it chooses each event's account. Null is false.
    Column("shared", Boolean),
    # As for an event type.
    Column("tags_from", Json),
    Column("tags_from_at", Time),
    Index("sources_by_account", "account_id", "id"),
    partial("sources_default", "adapter", where="is_default", unique=True),
)

source_credentials = Table(
    "source_credentials",
    metadata,
    Column("source_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    required("account_id", Key),
    sealed("sealed", nullable=False),
    Column("expires_at", Time),
    # What an earlier set is verified by, once its source's options have changed. Null is the source's own.
    Column("earlier_options", Json),
    # As for an endpoint's secret.
    sealed("replaced", nullable=True),
    Index("source_credentials_by_account", "account_id"),
    partial("source_credentials_expiring", "expires_at", where="expires_at IS NOT NULL"),
)

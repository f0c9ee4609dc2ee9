SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA zajil;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE zajil.accounts (
    id text NOT NULL COLLATE pg_catalog."C",
    "position" text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    name text,
    admin_emails json NOT NULL,
    locale text,
    automation_secret bytea NOT NULL,
    automation_secret_set_at bigint NOT NULL,
    created_at bigint NOT NULL,
    deleted_at bigint,
    max_endpoints integer,
    max_events_per_second double precision,
    uid text COLLATE pg_catalog."C",
    metadata json,
    updated_at bigint,
    key integer,
    retention_days double precision
);
CREATE TABLE zajil.api_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    account_id text COLLATE pg_catalog."C",
    endpoint_id text COLLATE pg_catalog."C",
    name text,
    created_at bigint NOT NULL,
    from_portal boolean,
    expires_at bigint,
    warn_at bigint,
    last_used_at bigint
);
CREATE TABLE zajil.assignments (
    id text NOT NULL COLLATE pg_catalog."C",
    source_id text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE zajil.attempts (
    ended_at bigint NOT NULL,
    started_at bigint,
    endpoint_key integer NOT NULL,
    number integer NOT NULL,
    status_code smallint,
    delivery_id bytea NOT NULL,
    manual boolean,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    attempt_id bytea,
    details bytea,
    batch_id bytea
);
CREATE TABLE zajil.audit (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text COLLATE pg_catalog."C",
    at bigint NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    details json NOT NULL,
    actor_label text,
    private boolean,
    actor_role text,
    target_name text,
    changes json,
    deleted_account_id text COLLATE pg_catalog."C"
);
CREATE TABLE zajil.clock (
    id integer NOT NULL,
    reached bigint NOT NULL,
    wall bigint NOT NULL
);
CREATE TABLE zajil.consumer_offsets (
    stream text NOT NULL COLLATE pg_catalog."C",
    last_offset bigint NOT NULL,
    latest_timestamp bigint NOT NULL
);
CREATE TABLE zajil.deliveries (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY LIST (kept);
CREATE TABLE zajil.deliveries_recent (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY RANGE (id);
CREATE TABLE zajil.deliveries_1798781788000_1798848000000 (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.deliveries_1798848000000_1798934400000 (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.deliveries_1798934400000_1799020800000 (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.deliveries_default (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.deliveries_kept (
    id_second bigint NOT NULL,
    finished_at bigint NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    queued_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    status_code smallint,
    outcome smallint NOT NULL,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    attempt_id bytea,
    details bytea,
    late boolean,
    batch_id bytea,
    event_version smallint,
    kept boolean DEFAULT true NOT NULL
);
CREATE TABLE zajil.endpoint_credentials (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL,
    shown json
);
CREATE TABLE zajil.endpoint_health (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    failure_count bigint NOT NULL,
    failing_since bigint,
    last_success_at bigint,
    window_size integer NOT NULL,
    next_send_at bigint,
    timeout_count bigint,
    paused_until bigint,
    outage_since bigint,
    outage_announced boolean,
    outage_noticed_at bigint,
    recovered_at bigint,
    recovery_cursor text,
    since_revision integer,
    own_failure_count bigint,
    own_failing_since bigint,
    has_dead_letter boolean,
    failure_cause text,
    failure_status_code integer,
    waits_for_worker boolean
);
CREATE TABLE zajil.endpoint_revisions (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    settings text NOT NULL
);
CREATE TABLE zajil.endpoints (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    "position" text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    profile text NOT NULL,
    event_types json NOT NULL,
    internal boolean NOT NULL,
    max_concurrency integer,
    max_requests_per_second double precision,
    ordered boolean NOT NULL,
    disabled_at bigint,
    disabled_reason text,
    secret_set_at bigint,
    created_at bigint NOT NULL,
    deleted_at bigint,
    kind text,
    filter text,
    tls_warned text,
    uid text,
    public_key text,
    svix_json text,
    private_types json,
    updated_at bigint,
    shape_version integer,
    all_accounts boolean,
    key integer,
    revision integer DEFAULT 1 NOT NULL,
    unverified_since bigint,
    challenge_at bigint,
    passes_through boolean
);
CREATE TABLE zajil.event_keys (
    account_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    event_id bytea NOT NULL,
    type text NOT NULL,
    delivery_count integer NOT NULL,
    content_hash bytea,
    expires_at bigint
);
CREATE TABLE zajil.event_labels (
    account_id text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    event_id bytea NOT NULL
);
CREATE TABLE zajil.event_type_versions (
    name text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    schema_json text,
    example_json text,
    documents_only boolean,
    downgrade text,
    sunset_date text,
    notified_through text,
    created_at bigint NOT NULL
);
CREATE TABLE zajil.event_types (
    name text NOT NULL COLLATE pg_catalog."C",
    "position" text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL,
    created_at bigint NOT NULL,
    archived boolean,
    updated_at bigint,
    svix_json text,
    private boolean,
    current_versions json,
    tags_from json,
    tags_from_at bigint
);
CREATE TABLE zajil.events (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY LIST (kept);
CREATE TABLE zajil.events_recent (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY RANGE (id);
CREATE TABLE zajil.events_1798781788000_1798848000000 (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.events_1798848000000_1798934400000 (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.events_1798934400000_1799020800000 (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.events_default (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT false NOT NULL
);
CREATE TABLE zajil.events_kept (
    id bytea NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint NOT NULL,
    created_at bigint NOT NULL,
    delivery_count integer NOT NULL,
    size integer NOT NULL,
    targeted boolean,
    group_json text,
    ordering_key text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    sender_id text COLLATE pg_catalog."C",
    source_id text COLLATE pg_catalog."C",
    groups_json text,
    tags_json text,
    deliver_at bigint,
    original_id text COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    expunged boolean,
    trace_context text,
    own_test boolean,
    version smallint,
    kept boolean DEFAULT true NOT NULL
);
CREATE TABLE zajil.installation (
    id integer NOT NULL,
    key_check bytea NOT NULL,
    operator_key_hash text NOT NULL,
    catalogue_version bigint NOT NULL,
    renamed_profiles json,
    master_keys json,
    token_secret bytea
);
CREATE TABLE zajil.issued_keys (
    key integer NOT NULL
);
ALTER TABLE zajil.issued_keys ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME zajil.issued_keys_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE zajil.kept_replies (
    hash text NOT NULL COLLATE pg_catalog."C",
    account_id text COLLATE pg_catalog."C",
    status integer,
    sealed bytea,
    claim text NOT NULL,
    expires_at bigint NOT NULL,
    event_id text
);
CREATE TABLE zajil.notices (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text COLLATE pg_catalog."C",
    kind text NOT NULL,
    facts json NOT NULL,
    locale text NOT NULL,
    recipients json NOT NULL,
    created_at bigint NOT NULL,
    mail_due_at bigint,
    mail_attempts integer NOT NULL,
    mailed_at bigint,
    private boolean
);
CREATE TABLE zajil.queue (
    due_at bigint NOT NULL,
    queued_at bigint NOT NULL,
    lease_token bigint,
    created_at bigint NOT NULL,
    seq bigint,
    resume_at bigint,
    asked_wait bigint,
    started_at bigint,
    account_key integer NOT NULL,
    endpoint_key integer NOT NULL,
    attempt_count integer NOT NULL,
    step integer,
    crashes integer,
    fallback_secret integer,
    rendering integer,
    body_size integer,
    early_count integer,
    status_code smallint,
    test boolean NOT NULL,
    manual boolean,
    id bytea NOT NULL,
    event_id bytea NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    cause text,
    group_json text,
    run_url text,
    run_basic_auth bytea,
    phase text NOT NULL COLLATE pg_catalog."C",
    ordering_key text COLLATE pg_catalog."C",
    attempt_id bytea,
    details bytea,
    batch_id bytea,
    downgraded_size integer,
    event_version smallint
)
WITH (fillfactor='50', vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000');
CREATE SEQUENCE zajil.ordering_places
    START WITH 1099511627776
    INCREMENT BY 1048576
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE zajil.ordering_places OWNED BY zajil.queue.seq;
CREATE TABLE zajil.originals (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    source_id text NOT NULL COLLATE pg_catalog."C",
    adapter text NOT NULL,
    method text NOT NULL,
    headers text NOT NULL,
    sealed bytea NOT NULL,
    size integer NOT NULL,
    body bytea NOT NULL,
    resend_key text COLLATE pg_catalog."C",
    forwarded_to json
);
CREATE TABLE zajil.outbox (
    id bigint NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    data text NOT NULL,
    group_id text,
    ordering_key text,
    idempotency_key text,
    tags text,
    group_ids text,
    deliver_at text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM statement_timestamp()) * (1000000)::numeric))::bigint,
    version integer
);
ALTER TABLE zajil.outbox ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME zajil.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE zajil.outbox_rejected (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    data text NOT NULL,
    group_id text,
    ordering_key text,
    idempotency_key text,
    reason text NOT NULL,
    rejected_at bigint NOT NULL,
    tags text,
    group_ids text,
    deliver_at text,
    version integer
);
CREATE TABLE zajil.owed_deliveries (
    account_id text NOT NULL COLLATE pg_catalog."C",
    event_id bytea NOT NULL,
    first_position text NOT NULL COLLATE pg_catalog."C",
    positions text NOT NULL
);
CREATE TABLE zajil.owed_events (
    account_id text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    data bytea NOT NULL,
    occurred_at bigint NOT NULL
);
CREATE TABLE zajil.payloads (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY LIST (kept);
ALTER TABLE ONLY zajil.payloads ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_recent (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
PARTITION BY RANGE (event_id);
ALTER TABLE ONLY zajil.payloads_recent ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_1798781788000_1798848000000 (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_1798781788000_1798848000000 ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_1798848000000_1798934400000 (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_1798848000000_1798934400000 ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_1798934400000_1799020800000 (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_1798934400000_1799020800000 ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_default (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_default ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.payloads_kept (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT true NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_kept ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE zajil.processes (
    id text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    role text NOT NULL,
    version text NOT NULL,
    schema_revision text NOT NULL,
    writes_under text NOT NULL,
    holds json NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE zajil.rate_allowances (
    account_id text NOT NULL COLLATE pg_catalog."C",
    rate double precision NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE zajil.refused_requests (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    source_id text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    client_ip text,
    code text NOT NULL,
    reason text NOT NULL,
    size integer NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE zajil.rejects (
    id text NOT NULL COLLATE pg_catalog."C",
    consumer text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL,
    account_id text COLLATE pg_catalog."C",
    tags bytea,
    reason text NOT NULL,
    rejected_at bigint NOT NULL,
    key bytea,
    headers text NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE zajil.renderings (
    number integer NOT NULL,
    shape_version integer,
    delivery_id bytea NOT NULL,
    method text NOT NULL,
    headers text NOT NULL,
    body bytea NOT NULL,
    sealed bytea
);
CREATE TABLE zajil.request_templates (
    needed_before bigint NOT NULL,
    endpoint_key integer NOT NULL,
    hash bytea NOT NULL,
    content text NOT NULL
);
CREATE TABLE zajil.secrets (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    sealed bytea NOT NULL,
    expires_at bigint,
    was_accepted boolean,
    replaced bytea
);
CREATE TABLE zajil.seen (
    account_id text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE zajil.sessions (
    hash text NOT NULL COLLATE pg_catalog."C",
    is_link boolean NOT NULL,
    key_hash text NOT NULL,
    actor text NOT NULL,
    role text NOT NULL,
    account_id text COLLATE pg_catalog."C",
    endpoint_id text COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    label text,
    actor_label text,
    return_url text,
    locale text,
    session_seconds integer,
    ends_by bigint,
    choices json,
    feature_flags json
);
CREATE TABLE zajil.shards (
    number integer NOT NULL,
    epoch integer NOT NULL
);
CREATE TABLE zajil.source_credentials (
    source_id text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    account_id text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL,
    expires_at bigint,
    earlier_options json,
    replaced bytea
);
CREATE TABLE zajil.source_requests (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    source_id text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    method text NOT NULL,
    client_ip text,
    status_code integer NOT NULL,
    outcome text NOT NULL COLLATE pg_catalog."C",
    code text,
    reason text,
    event_count integer NOT NULL,
    repeat_count integer NOT NULL,
    event_ids text
);
CREATE TABLE zajil.sources (
    id text NOT NULL COLLATE pg_catalog."C",
    account_id text NOT NULL COLLATE pg_catalog."C",
    adapter text NOT NULL COLLATE pg_catalog."C",
    allowed_source_ips json NOT NULL,
    is_default boolean NOT NULL,
    created_at bigint NOT NULL,
    name text,
    options json,
    "position" text COLLATE pg_catalog."C",
    shared boolean,
    tags_from json,
    tags_from_at bigint
);
CREATE TABLE zajil.usage (
    account text NOT NULL COLLATE pg_catalog."C",
    minute integer NOT NULL,
    account_key integer NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    private boolean NOT NULL,
    events bigint NOT NULL,
    deliveries bigint NOT NULL,
    attempts bigint NOT NULL,
    delivered bigint NOT NULL,
    dead bigint NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE zajil.usage_cursor (
    id integer NOT NULL,
    entry_id bigint NOT NULL
);
CREATE TABLE zajil.usage_entries (
    id bigint NOT NULL,
    counts bytea NOT NULL
);
ALTER TABLE zajil.usage_entries ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME zajil.usage_entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE zajil.workers (
    epoch integer NOT NULL,
    beats bigint NOT NULL
);
CREATE TABLE zajil.zajil_version (
    version_num character varying(32) NOT NULL,
    oldest_code text
);
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798781788000_1798848000000 FOR VALUES FROM ('\x01a2cfbfdf6000000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_default DEFAULT;
ALTER TABLE ONLY zajil.deliveries ATTACH PARTITION zajil.deliveries_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.deliveries ATTACH PARTITION zajil.deliveries_recent FOR VALUES IN (false);
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798781788000_1798848000000 FOR VALUES FROM ('\x01a2cfbfdf6000000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_default DEFAULT;
ALTER TABLE ONLY zajil.events ATTACH PARTITION zajil.events_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.events ATTACH PARTITION zajil.events_recent FOR VALUES IN (false);
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798781788000_1798848000000 FOR VALUES FROM ('\x01a2cfbfdf6000000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_default DEFAULT;
ALTER TABLE ONLY zajil.payloads ATTACH PARTITION zajil.payloads_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.payloads ATTACH PARTITION zajil.payloads_recent FOR VALUES IN (false);
INSERT INTO zajil.accounts VALUES ('shop', 'pos_01MB7VZQV0814MQQY1XCAC1S00', 2187130353991339896, NULL, '[]', NULL, '\x01f973e9387bffd36a0af7ffea9ef570b18f29eb72c7f3490bf283a1daf3c5b0a2e815b6e119a940ccbed704388f15dc4a1a20c22b2807be5bb379c38fe5b86b5289270aa7e06413eaa49b7ae6909174e21fbffa91a39c286d20e2ef6983a7bb9abd3494a232e411f0d836aac44c67cc56af81', 1798781788000000, 1798781788000000, NULL, 50, NULL, 'shop-7', '{"plan": "gold"}', NULL, 1, NULL);
INSERT INTO zajil.accounts VALUES ('acme', 'pos_01MB7VZQV0814MQQY1XCAC1S1M', 7158504161778624394, 'متجر Acme', '["ops@example.com"]', 'ar', '\x0145601391e1f3eb89a0146183411a89a012ec9643c0bee12a7bcdd5a0ae0e194d655dc11994b443bd202c0a90117a9f3a33e18b378bd1902a04629064db24b2c8532f1e684b7cdcc89696f19b9c889ed049549fcaf08bfc128b90de8eb7cf9449b9531ab2c157e1d398b57b98b4ae3f76d2f3', 1798781788000000, 1798781788000000, NULL, NULL, NULL, NULL, '{}', NULL, 9, NULL);
INSERT INTO zajil.api_keys VALUES ('key_01MB7VZQV0814MQQY1XCAC1S1J', '61e8e0ff463909a814f6da7dafa4846d8b474dabfee3047f3669e5b0a398284f', 'viewer', NULL, NULL, NULL, 1798781788000000, false, NULL, NULL, NULL);
INSERT INTO zajil.api_keys VALUES ('key_01MB7VZQV0814MQQY1XCAC1S44', 'fbe64476493a5ce1721e4d8fc93ae2e94ef24aefc945876711e9fe038d9afc2d', 'viewer', 'acme', NULL, NULL, 1798781788000000, false, NULL, NULL, NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 2, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e41b', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e427', '\x74f96e4f4ff6312a7c0200004f64000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376bec7e20998bfd814b9ec90ca1d79a3f33c7d8c674131b57da16778289017f2f9103fe603b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 4, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e41d', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e428', '\x74dc1e1d103f4a2aea0100009a5a000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376bf2678770f7638ac9258b2a52e6a22a49b65e5b445173efc00d316f5eb92710c57fe4d10b5f7157cfefacd4e3f0d48035a1ffe79903152e3377ff422b86e06f0103fe603b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 5, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e426', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e425', 'github.push', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e429', '\x70504f535400687474703a2f2f3132372e302e302e313a33353039352f686f6f6b0063757272656e74003a54686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0000000000373036007b22616363657074223a222a2f2a222c22757365722d6167656e74223a22707974686f6e2d68747470782f302e32392e30222c22782d6769746875622d6576656e74223a2270757368222c22782d6769746875622d64656c6976657279223a226d73675f31222c22617574686f72697a6174696f6e223a222a2a2a2a2a2a2a2a222c22782d6875622d7369676e61747572652d323536223a222a2a2a2a2a2a2a2a227d007b22636f6e74656e742d6c656e677468223a2230222c2264617465223a224672692c203031204a616e20323032372030353a33363a333220474d54222c22736572766572223a22507974686f6e2f332e31312061696f687474702f332e31342e35227d00', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 3, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e41c', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e42a', '\x70504f535400687474703a2f2f3132372e302e302e313a33353039352f686f6f6b0063757272656e74003a54686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e003100000000373731007b22436f6e74656e742d54797065223a226170706c69636174696f6e2f6a736f6e222c22416363657074223a222a2f2a222c22557365722d4167656e74223a225a616a696c2f302e322e30222c22776562686f6f6b2d6964223a226576745f30314d4237565a5156303831344d515159315843414331533054222c22776562686f6f6b2d74696d657374616d70223a2231373938373831373838222c22776562686f6f6b2d7369676e6174757265223a2276312c63616b653478306430467879685456346b6f477141586b5152427473646864634447382f4a4e366e6646733d227d007b22636f6e74656e742d6c656e677468223a2230222c2264617465223a224672692c203031204a616e20323032372030353a33363a333220474d54222c22736572766572223a22507974686f6e2f332e31312061696f687474702f332e31342e35227d00', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 14, 1, 404, '\x01a2cfbfdf6040494bdfc1eb14c0e463', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e464', '\x74afadb66448a728fb16000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e005c3b376b93e8c2d88860a8f375c1f93adfdd16e4603904ccb17f28cfa39a6721fdee96b003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 10, 1, 404, '\x01a2cfbfdf6040494bdfc1eb14c0e45f', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e467', '\x74d417b5c4d33428e815000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e005c3b376b76312c567874656c35394e327045323675686b4b683747696f794e4b6854397a794a58376a6645676a2f2b342f413d2076312c3849696d5836575a6e766f35674243736636514d4339734544413135744139346a6f77376747454a64656b3d0003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 13, 1, 404, '\x01a2cfbfdf6040494bdfc1eb14c0e462', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e469', '\x74a1d4c6379ee028b215000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e005c3b376bedb4cacf60bcf07eacbb31b28a8f4845088dfc513d185c098b490f45e268b7576f726465722e706169640003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 10, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e46d', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e472', '\x74d417b5c4d334285e05000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376b76312c527578674b723457756e773273786e483132704349736359347a394f31362f5a6537654d3962315843556f3d2076312c56505547532f6477394537344b384966384570594557353863377741566c694353515941796952696830343d0003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 11, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e46e', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e473', '\x7436b3696b1e10285305000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376bbd8cd4453133f42cbac95fe721c24f35b84c9ca38fde4df828294ed12b576e116e6f6e63655f30314d4237565a5156303831344d51515931584341433153334d0003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 14, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e471', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e475', '\x74afadb66448a7283f05000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376bb4832496239496b7937b732f9c1ed912262cca489bb61c24ab1a02b738ea856d03fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798781788000000, 1798781788000000, 12, 1, 500, '\x01a2cfbfdf6040494bdfc1eb14c0e46f', NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', '\x01a2cfbfdf6040494bdfc1eb14c0e476', '\x74e247945bfa58280a05000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e005c3b376b00ec8624d9c7ff1e05fd7cb4de8b2c9c5835c528d2d6e4d3cee50c437bf35b3c03b3104bb232f099823c912e2adbc24b4fb823dbd26b2f5da65581d6dac324db310003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S01', 'shop', 1798781788000000, 'operator', 'account.created', 'shop', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S02', NULL, 1798781788000000, 'operator', 'event_type.saved', 'sale.audited', '{"private": true}', NULL, false, 'operator', NULL, '{"description": {"from": "", "to": "Checked."}, "private": {"from": false, "to": true}}', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S05', 'shop', 1798781788000000, 'operator', 'source.created', 'repository', '{"adapter": "github"}', NULL, false, 'operator', 'Repository', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S07', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S09', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'transformed', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0B', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'public-key', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0D', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'forwarded', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0F', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'own', '{}', NULL, true, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0H', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'polled', '{}', NULL, false, 'operator', 'https://hooks.example.com', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0K', 'shop', 1798781788000000, 'operator', 'endpoint.created', 'sealed', '{}', NULL, false, 'operator', 'https://hooks.example.com', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S0S', 'shop', 1798781788000000, 'operator', 'event.erased', 'evt_01MB7VZQV0814MQQY1XCAC1S0M', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1B', 'shop', 1798781788000000, 'operator', 'endpoint.disabled', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1C', 'shop', 1798781788000000, 'operator', 'endpoint.disabled', 'transformed', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1D', 'shop', 1798781788000000, 'operator', 'endpoint.disabled', 'public-key', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1E', 'shop', 1798781788000000, 'operator', 'endpoint.disabled', 'forwarded', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1F', 'shop', 1798781788000000, 'operator', 'endpoint.disabled', 'own', '{}', NULL, true, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1H', 'shop', 1798781788000000, 'operator', 'portal_link.created', 'link_01MB7VZQV0814MQQY1XCAC1S1G', '{"role": "admin", "name": "support"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1K', NULL, 1798781788000000, 'operator', 'key.created', 'key_01MB7VZQV0814MQQY1XCAC1S1J', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1N', 'acme', 1798781788000000, 'operator', 'account.created', 'acme', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1P', NULL, 1798781788000000, 'operator', 'event_type.saved', 'order.paid', '{}', NULL, false, 'operator', NULL, '{"description": {"from": "", "to": "Paid."}, "schema": {"from": null, "to": "{\"type\":\"object\"}"}}', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1S', 'acme', 1798781788000000, 'operator', 'endpoint.created', 'standard', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1V', 'acme', 1798781788000000, 'operator', 'endpoint.created', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1X', 'acme', 1798781788000000, 'operator', 'endpoint.created', 'rolchat-automation', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S1Z', 'acme', 1798781788000000, 'operator', 'endpoint.created', 'telm', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S21', 'acme', 1798781788000000, 'operator', 'endpoint.created', 'svix', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S22', 'acme', 1798781788000000, 'operator', 'automation_secret.viewed', 'acme', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S23', 'acme', 1798781788000000, 'operator', 'secret.revoked', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S26', 'acme', 1798781788000000, 'operator', 'secret.rotated', 'standard', '{"overlap_seconds": 86400}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S28', 'acme', 1798781788000000, 'operator', 'source.created', 'src_01MB7VZQV0814MQQY1XCAC1S27', '{"adapter": "github"}', NULL, false, 'operator', 'github', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S2C', 'acme', 1798781788000000, 'operator', 'portal_link.created', 'link_01MB7VZQV0814MQQY1XCAC1S2B', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S2H', 'acme', 1798781788000000, 'operator', 'endpoint.tested', 'standard', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S3X', 'acme', 1798781788000000, 'operator', 'endpoint.disabled', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S40', 'shop', 1798781788000000, 'operator', 'secret.revoked', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:35095', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S45', 'acme', 1798781788000000, 'operator', 'key.created', 'key_01MB7VZQV0814MQQY1XCAC1S44', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S46', 'acme', 1798781788000000, 'operator', 'payloads.viewed', 'evt_01MB7VZQV0814MQQY1XCAC1S3Q', '{"count": 1, "event_ids": ["evt_01MB7VZQV0814MQQY1XCAC1S3Q"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S47', 'acme', 1798781788000000, 'operator', 'payloads.viewed', 'evt_01MB7VZQV0814MQQY1XCAC1S3C', '{"count": 1, "event_ids": ["evt_01MB7VZQV0814MQQY1XCAC1S3C"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S48', 'acme', 1798781788000000, 'operator', 'payloads.viewed', 'evt_01MB7VZQV0814MQQY1XCAC1S2Y', '{"count": 1, "event_ids": ["evt_01MB7VZQV0814MQQY1XCAC1S2Y"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S49', 'acme', 1798781788000000, 'operator', 'payloads.viewed', 'evt_01MB7VZQV0814MQQY1XCAC1S2J', '{"count": 1, "event_ids": ["evt_01MB7VZQV0814MQQY1XCAC1S2J"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7VZQV0814MQQY1XCAC1S4A', 'acme', 1798781788000000, 'operator', 'payloads.viewed', 'evt_01MB7VZQV0814MQQY1XCAC1S2D', '{"count": 1, "event_ids": ["evt_01MB7VZQV0814MQQY1XCAC1S2D"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 10, 1, 200, 200, true, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e44e', '\x01a2cfbfdf6040494bdfc1eb14c0e44d', 'ping', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e450', '\x747563b34b1a1f08f00200005c3b376b9f8eea4e0d2ad34cbc97c6004e5e05b1eaf0e2babc75ca6a3ff9098c175c41d503fe603b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 10, 1, 200, 200, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e453', '\x01a2cfbfdf6040494bdfc1eb14c0e452', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45b', '\x74d417b5c4d3340a7f1f0000bf0c00005c3b376b76312c6333734c62616f4f4c3372764a4876634a324f6e5772583339775449636a36627468486a6434716e6f46553d2076312c376f507a41716b7061322b4b6331364f6369356f4e51487251416b38514c4f5636334f782b5071667150773d0003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 11, 1, 200, 200, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e454', '\x01a2cfbfdf6040494bdfc1eb14c0e452', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e458', '\x7436b3696b1e1008502d00005c3b376b4a99fab3c44fc03004a0b5512e35cee4d4e1262d0d3f04e09c40d5d8bb9cd0e96e6f6e63655f30314d4237565a5156303831344d5151593158434143315332530003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 12, 1, 200, 200, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e455', '\x01a2cfbfdf6040494bdfc1eb14c0e452', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45a', '\x74e247945bfa58082d2d00005c3b376beff79b5fe75accd5e4d9536fd8734e124718e3fc8fa88fc3f6e665e806fb22a950b0e1e742f439def4ae3a19e65c5a572195fe51d614fa1554707fe552e1548a310003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 13, 1, 200, 200, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e456', '\x01a2cfbfdf6040494bdfc1eb14c0e452', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45d', '\x74a1d4c6379ee00abf020000b51a00005c3b376b0955a26e7923f9b5b90eac4c70b04e9383830aa2ae3f77b9f5f9c4a101ee9d766f726465722e706169640003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 14, 1, 200, 200, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e457', '\x01a2cfbfdf6040494bdfc1eb14c0e452', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45c', '\x74afadb66448a70a131f0000a31f00005c3b376b27462b40e0f59f221ed306da4a03f5eb627fd5d089a1d86c8504a5ebbf99151703fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 11, 1, 404, 0, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e460', '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e465', '\x7436b3696b1e10281716000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e005c3b376b05f6576b4bb7a5bf7136d3162b17bf5a1e50aa418d369625ed450983243ca52c6e6f6e63655f30314d4237565a5156303831344d5151593158434143315333360003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', true, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798781788, 1798781788000000, 1798781788000000, 1798781788000000, NULL, 9, 12, 1, 404, 0, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e461', '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', NULL, NULL, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e468', '\x74e247945bfa5828d915000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e005c3b376baaa8f4b3e092870ee3deac6ae26f61296a2800f03dacc838f275eedf62821313e3076386e997ae6e8365f8fc9295674934cf7a331d77c3ec49fe5a4a89eae372310003fe613b376b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', true, NULL, NULL, true);
INSERT INTO zajil.endpoint_credentials VALUES ('sealed', 'oauth2', '\x01cb9f18e018b5480b053d4941815b92e2a55105febd97198e968cdc93223be41d59c1c37715acbf8c9ac882e492890bd9a6b4424caa6a563d694cb50f20818e5ad162fa972cc91cdbb59e9520f204fbe4227135dd13e5b2c9d102ffb33edabdbd09f0dffc7e1c2f23aab5b2d2788c6e13a92ab3a6656c5b6b684ee5c1ae18de39089cde36591d25d4dd627187464e66bf2e708f5770e9018d81be594b6edc37426109472c42552514955d', '{"scope": "a b", "audience": null, "auth": "basic", "token_url": "http://127.0.0.1:2/token", "client_id": "zajil", "has_client_secret": true}');
INSERT INTO zajil.endpoint_credentials VALUES ('sealed', 'tls', '\x012738855276906447419cde0969f741d0030967ad4d68a6a20b47213706c23d9f325c830cc9f9ba9973051414de431a8d1ba32311c581150eda1ab0ef36e38f03387d30e80e8ae7eb78a925efd1eaa2ae76af1bf7c448cc68c64369051229d7ecec480ef4737c1b0595ba2ea54a7d04cd3c12a0f24655f40ba0d2cf95ffb5b469c45ff16aae6287e32c163f09f60584f4c357d8ff367de1bc72ebb93ab0c39703de75b6d94d177ad853055547ab9485697936b425e12e66656a6182b4bed0313b285e830db3944e027de9331a83a6cfab7562fdc386a0d5f905a5a2ad91c1ba644a30da5e2c7cda03c3cef05d6cc6a7ab9fa3f50d9085a78bdbf75a011423cd1ed5cabf3caa7018c656b3654ac137decf726660d887a3aeffd771c52c7403a5bedbaf3e30ea3fc86d65fe91c09fe73df7b363a79102028fb20a54429d69eb87a3ee7f9c6e48195596ed4dc1c892dd1cccfb3919ea7b71b438a121a2cc21e770c7b1d5d7a937e967d4d40cebb7d3bcf16fcc6ddae85a48b5acd351d936d7d5bc6935f0566d2a3a8fb613e84737a13b614407e692ff01e3952449f278e7920a99f3e9853b5992d7ae53cb127bd9e6c7d6b2729b0f202e99330b45ba896a1b8266a646b64d3605baeb577a154111a77d94cb13cadd4196d126daf00038271162254118b4716d57e464a7aecdb92e1394ade39fcf2cb80a95e1c0e3801d94b0d42431260c11e3e458ddc70d6faadd4db6c67b2e07a498eb29dece0e8436baf9db3fc6e94ec185f35bfa84c1ccf3bfb919c29f952396f8a0922d36c2f11228e1d7ea3290b7b7ede8a9515958802dbf782109fd9cc22a03ab87042845246ddb7ee7674a2592e3863af92fff108d109e5c2ff3ea8243257715ed61f29044f7b2468de05c8df89c6bd624c405ab9069451531d9192a844bdf082f9b03d46008b68882625b95484fd31410dc9330eff9cb719a13ceba7e945320cde44143ab897a82514151d67e40ea3badc2ff08df1d701cf66294c8cbfa1f9b5ce8dbd81ceea9c78dd93c5d6998f2ace618f7aebf1db92419bc4466d413580839556bc92451678a11d59d1c5e3c7ea992c976b29e37a504c87cf94e3980787194', '{"subject": "CN=zajil,O=Acme", "expires_at": "2126-12-08T05:36:28Z", "ca_subject": null, "ca_expires_at": null, "has_ca": false, "has_certificate": true}');
INSERT INTO zajil.endpoint_credentials VALUES ('standard', 'headers', '\x01891f92c6843c8c15d3494176f56a782a80af2f43a1b4369e7157304563eec05a170661274c605014fc29a6c9ae38a1050f423662a10de5720992', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('standard', 'basic_auth', '\x014bdd677dcdd01c0633e0e5f9d001ce6cedef198dbd0a09ddd536dd70161ba44dea43d50721293091cee7c7ba1e8820d0736b9b43f183', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat', 'headers', '\x01b6cdb2ecd55305244f5e871e74098a7eec83f47490656bc34e4731686386a545e8e6f3b5d9905b04c43ac4ff712d619100c68e2bb6fee85c75b3', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat', 'basic_auth', '\x015e8c4c2b8ca412281a0288c11afe097d359d00dfdcd37610ddae87dc8f3e203e4c3ab9f4f7d309bc2e52901f061d35fbfb2da678fe98', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat-automation', 'headers', '\x01dea0f7c31db36c25a49cff4d271251be0fe61732c41de174de8a4507d4938b582d9aa57cd254ae77e8f3129fc6d5fce77ae8c964ab48764186cd', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat-automation', 'basic_auth', '\x0163dc230ca883068c943b6e37e5ebe2cc93cff7fecef37a203b87039e890619101baa881ffc239094275d6d970c99c0844bdd26bc7a3e', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('telm', 'headers', '\x01f36e3ee5ae9577733375f61ed05f047d19e729237a12aac9c698786b67616d609cae647a24a753c76f4feb76512f2c770a484e6ab8b2abc35644', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('telm', 'basic_auth', '\x017660c018038e1032575d6d5c1f18ce11d99db6c993328429d2a4ebafa7b3a145bb6982fef5f672af414528b2845570ad8efad3e12778', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('svix', 'headers', '\x017874438b4942fa51942699bd55ef7f3e346c75856168eccd34b98e2d1eb3626884c796f4aaed2356a9d9a3f35eddaf6782ca677b1c23f3a26ab8', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('svix', 'basic_auth', '\x01c82e4b4690ce7f9992650df397de0d3a800d1b146a2d3b116630bc6fc794dbcb0f54d0f591a8c90e5f600581ff1cff4787a26f927605', NULL);
INSERT INTO zajil.endpoint_health VALUES ('polled', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('sealed', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('filtered', 1, 1798781788000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('transformed', 1, 1798781788000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('public-key', 1, 1798781788000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('forwarded', 1, 1798781788000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('own', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('telm', 1, 1798781788000000, 1798781788000000, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 404, false);
INSERT INTO zajil.endpoint_health VALUES ('rolchat-automation', 2, 1798781788000000, 1798781788000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('standard', 2, 1798781788000000, 1798781788000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('svix', 2, 1798781788000000, 1798781788000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500, false);
INSERT INTO zajil.endpoint_health VALUES ('rolchat', 2, 1798781788000000, 1798781788000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 'http_status', 500, false);
INSERT INTO zajil.endpoint_revisions VALUES ('filtered', 1, '{"metadata": {"owner": "\u0645\u0628\u064a\u0639\u0627\u062a"}}');
INSERT INTO zajil.endpoint_revisions VALUES ('transformed', 1, '{"transformation": "function handler(webhook) { webhook.payload = {chance: Math.random()}; return webhook; }"}');
INSERT INTO zajil.endpoint_revisions VALUES ('public-key', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('forwarded', 1, '{"source_ids": ["repository"], "$routed_by": ["source_ids"]}');
INSERT INTO zajil.endpoint_revisions VALUES ('own', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('polled', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('sealed', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('standard', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('rolchat', 1, '{"max_body_bytes": 1048576}');
INSERT INTO zajil.endpoint_revisions VALUES ('rolchat-automation', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('telm', 1, '{}');
INSERT INTO zajil.endpoint_revisions VALUES ('svix', 1, '{}');
INSERT INTO zajil.endpoints VALUES ('polled', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S0G', 'https://hooks.example.com/api/v1/endpoints/polled/poll', 'standard', '["sale.*"]', false, NULL, NULL, false, NULL, NULL, 1798781788000000, 1798781788000000, NULL, 'polling', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 7, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('sealed', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S0J', 'https://hooks.example.com/', 'standard', '["no"]', false, NULL, NULL, false, NULL, NULL, 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 8, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('transformed', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S08', 'http://127.0.0.1:35095/hook', 'standard', '["sale.*"]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798781788000000, NULL, false, 3, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('public-key', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S0A', 'http://127.0.0.1:35095/hook', 'standard-ed25519', '["sale.*"]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, 'whpk_5UnUqByR0ZXjvU9CNffmE8/DLIqwbJQTKRNteeMufts=', NULL, NULL, 1798781788000000, NULL, false, 4, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('forwarded', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S0C', 'http://127.0.0.1:35095/hook', 'passthrough', '[]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798781788000000, NULL, false, 5, 1, NULL, NULL, true);
INSERT INTO zajil.endpoints VALUES ('own', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S0E', 'http://127.0.0.1:35095/hook', 'standard', '["zajil.secret.*", "sale.audited"]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, '["sale.audited"]', 1798781788000000, NULL, false, 6, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('rolchat-automation', 'acme', 'pos_01MB7VZQV0814MQQY1XCAC1S1W', 'http://127.0.0.1:35095/hook', 'rolchat-automation', '["order.*"]', false, NULL, NULL, false, NULL, NULL, NULL, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 12, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('telm', 'acme', 'pos_01MB7VZQV0814MQQY1XCAC1S1Y', 'http://127.0.0.1:35095/hook', 'telm', '["order.*"]', false, NULL, NULL, true, NULL, NULL, 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 13, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('svix', 'acme', 'pos_01MB7VZQV0814MQQY1XCAC1S20', 'http://127.0.0.1:35095/hook', 'svix', '["order.*"]', false, NULL, NULL, false, NULL, NULL, 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 14, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('standard', 'acme', 'pos_01MB7VZQV0814MQQY1XCAC1S1R', 'http://127.0.0.1:35095/hook', 'standard', '["order.*"]', false, NULL, NULL, false, NULL, NULL, 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 10, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('rolchat', 'acme', 'pos_01MB7VZQV0814MQQY1XCAC1S1T', 'http://127.0.0.1:35095/hook', 'rolchat', '["order.*"]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798781788000000, NULL, false, 11, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('filtered', 'shop', 'pos_01MB7VZQV0814MQQY1XCAC1S06', 'http://127.0.0.1:35095/hook', 'standard', '["sale.*"]', false, NULL, NULL, false, 1798781788000000, 'manual', 1798781788000000, 1798781788000000, NULL, 'http', '{"data":{"total":{"$gt":100}}}', NULL, 'large', NULL, NULL, NULL, 1798781788000000, NULL, false, 2, 1, NULL, NULL, false);
INSERT INTO zajil.event_keys VALUES ('shop', 'k:once', '\x01a2cfbfdf6040494bdfc1eb14c0e414', 'sale.made', 4, '\x00649ec688b39b4e211a235956d0c517', 1801373788000000);
INSERT INTO zajil.event_keys VALUES ('acme', 'k:order-17', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', 5, '\x6ae62bd2464b892038d7cad04fc7380c', NULL);
INSERT INTO zajil.event_labels VALUES ('shop', 't:customer-7', '\x01a2cfbfdf6040494bdfc1eb14c0e41a');
INSERT INTO zajil.event_labels VALUES ('shop', 'g:sa', '\x01a2cfbfdf6040494bdfc1eb14c0e41a');
INSERT INTO zajil.event_type_versions VALUES ('sale.audited', 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798781788000000);
INSERT INTO zajil.event_type_versions VALUES ('order.paid', 1, '{"type":"object"}', NULL, NULL, NULL, NULL, NULL, 1798781788000000);
INSERT INTO zajil.event_types VALUES ('sale.audited', 'pos_01MB7VZQV0814MQQY1XCAC1S03', 'Checked.', 1798781788000000, NULL, 1798781788000000, NULL, true, NULL, NULL, NULL);
INSERT INTO zajil.event_types VALUES ('order.paid', 'pos_01MB7VZQV0814MQQY1XCAC1S1Q', 'Paid.', 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.events_1798781788000_1798848000000 VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e483', 'shop', 'sale.made', 1798781788000000, 1798781788000000, 4, 14, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'shop', 'sale.made', 1798781788000000, 1798781788000000, 4, 13, false, '"eu"', NULL, NULL, NULL, NULL, '["eu", "sa"]', '["customer-7"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e41f', 'shop', 'sale.made', 1798781788000000, 1798781788000000, 4, 13, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798868188000000, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e425', 'shop', 'github.push', 1798781788000000, 1798781788000000, 1, 99, false, NULL, NULL, NULL, NULL, 'repository', NULL, NULL, NULL, 'req_01MB7VZQV0814MQQY1XCAC1S14', NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e44a', 'acme', 'github.push', 1798781788000000, 1798781788000000, 0, 111, false, NULL, NULL, NULL, NULL, 'src_01MB7VZQV0814MQQY1XCAC1S27', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e44d', 'acme', 'ping', 1798781788000000, 1798781788000000, 1, 26, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e452', 'acme', 'order.paid', 1798781788000000, 1798781788000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'acme', 'order.paid', 1798781788000000, 1798781788000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'acme', 'order.paid', 1798781788000000, 1798781788000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e477', 'acme', 'order.paid', 1798781788000000, 1798781788000000, 5, 73, false, '-100123', '17', 'order-17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.installation VALUES (1, '\x013b34b3e326b41829816ca1bb301315f84e0a6eac42719d6fb9191b51cf27edd0ce', '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 3029643601486087079, NULL, '{"e08f06da5d4e": 6211857019427083456}', '\x0123adecadbc49ab06dde3edf9ce1193a59def3c2ba43b57f75c3a89c2c000d06f9f73de9c656f6e634907762a13d892719f4b727665fc35f48f10696941faf6bc95a9ac11e18b5c');
INSERT INTO zajil.issued_keys VALUES (1);
INSERT INTO zajil.issued_keys VALUES (2);
INSERT INTO zajil.issued_keys VALUES (3);
INSERT INTO zajil.issued_keys VALUES (4);
INSERT INTO zajil.issued_keys VALUES (5);
INSERT INTO zajil.issued_keys VALUES (6);
INSERT INTO zajil.issued_keys VALUES (7);
INSERT INTO zajil.issued_keys VALUES (8);
INSERT INTO zajil.issued_keys VALUES (9);
INSERT INTO zajil.issued_keys VALUES (10);
INSERT INTO zajil.issued_keys VALUES (11);
INSERT INTO zajil.issued_keys VALUES (12);
INSERT INTO zajil.issued_keys VALUES (13);
INSERT INTO zajil.issued_keys VALUES (14);
INSERT INTO zajil.kept_replies VALUES ('f112aa5c8a96aa1b7db67d517592e43c460532e56a94435621c4fd49d79ae0b1', NULL, 201, '\x01ce9e3b4b2b6f7c97c1a47e689e4aa44770bbc09d1ad32d76795370e85828324dcde11ea9da5aa8f0e8fe4d96c88fc3d90c93b7e5d477f035f6c8061127da5b90191b772f731ff6a5c2c23c054144c4c89f3563e57be83a046b97a409856a3bf57da7025bd0723dd8bb9a56e39a567dbb0e33851c173fa5e18c1acd8d13df19e11d27dd6e4187039c4d1bcba98df22168808aa0571d58187e087cdf98c754354a1f07d5fd5ccbecaaf7cd607e6f21aa04f03f9ff1ae8f00919f89a64bc01e4d4151c20ffd003f72b29be875f2f595027b63016336e0f16e310dc65f65bb26bd8fd9517228f2416f3ece092fec20aec5409a2992ce0f744b9b048960e59e5a8b380b5d6700100acca1e5408c5a9696d268d558f87790c26f06ac9d21d17a37da17351e155b1fdb5d6bae894cc8a62309b3f0bf9d428905a5c5aa8060800bfde08f3e9215fc51a5', '5e5608151fd46c8e32eda947e59f9fe3dfe87138a59babcc53d723934c678fd3', 1798824988000000, NULL);
INSERT INTO zajil.notices VALUES ('ntc_01MB7VZQV0814MQQY1XCAC1S24', 'acme', 'secret.revoked', '{"endpoint_id": "rolchat", "origin": "http://127.0.0.1:35095", "actor": "operator"}', 'ar', '["ops@example.com"]', 1798781788000000, 1798781788000000, 0, NULL, false);
INSERT INTO zajil.notices VALUES ('ntc_01MB7VZQV0814MQQY1XCAC1S3Z', NULL, 'outbox.rejected', '{"count": "1", "reason": "account_id: There is no account ''nobody''. Check the id, or create the account."}', 'en', '[]', 1798781788000000, NULL, 0, NULL, false);
INSERT INTO zajil.notices VALUES ('ntc_01MB7VZQV0814MQQY1XCAC1S41', 'shop', 'secret.revoked', '{"endpoint_id": "filtered", "origin": "http://127.0.0.1:35095", "actor": "operator"}', 'en', '[]', 1798781788000000, NULL, 0, NULL, false);
INSERT INTO zajil.originals VALUES ('req_01MB7VZQV0814MQQY1XCAC1S14', 'shop', 'repository', 'github', 'POST', '{"accept": "*/*", "user-agent": "python-httpx/0.29.0", "x-github-event": "push", "x-github-delivery": "msg_1"}', '\x01ef07f42a7c4ae789b702e5da58c8416e377117198223548ae95231f257d5d23ccfcb5a63b97b31a7131385b0c1e7b7f2b3533d06c0064f2c8bd7c7044679d7a59c430e5892bf56315d8d6eed8e8156cc90de844930fdebfd7bb973c077ad8e992afa17f7dd2a9e3482a9fff4f6ffb5e7bad1f1b5701beeeb86b58ba4e530eff588b33fe738a29f0a216e8f1b0fb79895f7ae1d141f880e587e1824445b4ac944dc7cc492d46357012ec457e53b52830805ce9814ca2b5830f833119a8085a2684d479e80d96eaea9bfc287f886cc03840e88bd4be637b063f122697ac2cfead58e6746ffe7f83d4e54a3802e6a14a4cc6e5645b70250ed1346bb49d86fd68334a900ecd3448f81b2eb47d39b2c00f4a6199ead1b1c4412b1821aef89', 23, '\x7b22726566223a2020202261732069742063616d65227d', NULL, NULL);
INSERT INTO zajil.outbox_rejected VALUES ('rej_01MB7VZQV0814MQQY1XCAC1S3Y', 'nobody', 'order.paid', '{}', NULL, NULL, NULL, 'account_id: There is no account ''nobody''. Check the id, or create the account.', 1798781788000000, NULL, NULL, NULL, NULL);
INSERT INTO zajil.owed_deliveries VALUES ('shop', '\x01a2cfbfdf6040494bdfc1eb14c0e483', 'pos_01MB7VZQV0814MQQY1XCAC1S06', 'pos_01MB7VZQV0814MQQY1XCAC1S06 pos_01MB7VZQV0814MQQY1XCAC1S08 pos_01MB7VZQV0814MQQY1XCAC1S0A pos_01MB7VZQV0814MQQY1XCAC1S0G');
INSERT INTO zajil.owed_events VALUES ('shop', 'owe_01MB7VZQV0814MQQY1XCAC1S42', 'zajil.secret.revoked', '\x7b22656e64706f696e745f6964223a202266696c7465726564222c20226163746f72223a20226f70657261746f72227d', 1798781788000000);
INSERT INTO zajil.payloads_1798781788000_1798848000000 VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e483', '\x7b22746f74616c223a203330307d', NULL, false);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e41a', '\x7b22746f74616c223a3135307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e41f', '\x7b22746f74616c223a3230307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e425', '\x7b22736f757263655f6964223a227265706f7369746f7279222c2270726f7669646572223a22676974687562222c2270726f76696465725f74797065223a2270757368222c22726177223a7b22726566223a2020202261732069742063616d65227d7d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e44a', '\x7b22736f757263655f6964223a227372635f30314d4237565a5156303831344d515159315843414331533237222c2270726f7669646572223a22676974687562222c2270726f76696465725f74797065223a2270757368222c22726177223a7b22726566223a20226d61696e227d7d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e44d', '\x7b22656e64706f696e745f6964223a227374616e64617264227d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e452', '\x7b22616e737765726564223a3230307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e45e', '\x7b22616e737765726564223a3430347d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e46c', '\x7b22616e737765726564223a3530307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cfbfdf6040494bdfc1eb14c0e477', '\x7b226964223a20393030373139393235343734303939333132332c2022746f74616c223a20312e31302c20226e6f7465223a2022d985d8b1d8add8a8d98bd8a7205c7564383364227d', NULL, true);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 7, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41e', '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798868188000000, 1798868188000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 2, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e420', '\x01a2cfbfdf6040494bdfc1eb14c0e41f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798868188000000, 1798868188000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 3, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e421', '\x01a2cfbfdf6040494bdfc1eb14c0e41f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798868188000000, 1798868188000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 4, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e422', '\x01a2cfbfdf6040494bdfc1eb14c0e41f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798868188000000, 1798868188000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 7, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e423', '\x01a2cfbfdf6040494bdfc1eb14c0e41f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781793113094, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 2, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41b', '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781793158337, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 4, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41d', '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781793070421, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 5, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e426', '\x01a2cfbfdf6040494bdfc1eb14c0e425', 'github.push', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781792554558, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 1, 3, 1, 1, NULL, NULL, 1, 29, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41c', '\x01a2cfbfdf6040494bdfc1eb14c0e41a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781792696418, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 14, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e463', '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781792937426, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 10, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e45f', '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781848000000, 1798781788000000, NULL, 1798781788000000, 1099512676353, NULL, NULL, NULL, 9, 13, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e462', '\x01a2cfbfdf6040494bdfc1eb14c0e45e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, 1099513724929, NULL, NULL, NULL, 9, 13, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e470', '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', NULL, NULL, NULL, NULL, 'blocked', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781792848649, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 10, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46d', '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781803000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 11, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46e', '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781792285741, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 14, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e471', '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781819490763, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 12, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e46f', '\x01a2cfbfdf6040494bdfc1eb14c0e46c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, 1099514773505, NULL, NULL, NULL, 9, 13, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e47b', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', NULL, NULL, NULL, NULL, 'blocked', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 10, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e478', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 11, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e479', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 12, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e47a', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798781788000000, 1798781788000000, NULL, 1798781788000000, NULL, NULL, NULL, NULL, 9, 14, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e47c', '\x01a2cfbfdf6040494bdfc1eb14c0e477', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.renderings VALUES (1, NULL, '\x01a2cfbfdf6040494bdfc1eb14c0e41c', 'POST', '{}', '\x7b226368616e6365223a302e353132373333353031373135353038347d', NULL);
INSERT INTO zajil.request_templates VALUES (1798783200000000, 2, '\xf96e4f4ff631', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1,",32]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 4, '\xdc1e1d103f4a', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1a,",64]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 10, '\x7563b34b1a1f', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1,",32],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 10, '\xd417b5c4d334', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 11, '\x36b3696b1e10', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","RolChat-Webhook/1.0",0],["X-RolChat-Event-Id","event_id","",0],["X-RolChat-Timestamp","number","",4],["X-RolChat-Signature","hex","sha256=",32],["X-RolChat-Nonce","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 12, '\xe247945bfa58', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","RolChat-Webhook/1.0",0],["X-RolChat-Delivery-Id","delivery_id","",0],["X-RolChat-Timestamp","number","",4],["X-RolChat-Signature-V2","hex","sha256=",32],["X-RolChat-Signature","hex","sha256=",32],["X-RolChat-Attempt","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 13, '\xa1d4c6379ee0', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["X-Telm-Delivery","delivery_id","",0],["X-Telm-Timestamp","number","",4],["X-Telm-Signature","hex","v1=",32],["X-Telm-Event","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798783200000000, 14, '\xafadb66448a7', '["POST","http://127.0.0.1:35095/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["svix-id","event_id","",0],["svix-timestamp","number","",4],["svix-signature","base64","v1,",32],["webhook-id","event_id","",0],["webhook-timestamp","copy","svix-timestamp",0],["webhook-signature","copy","svix-signature",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.secrets VALUES ('transformed', 1, '\x0101e9038fb8c063f6f13053c8d038ab3b7842309cf05a19b0a9b1e9db6633986ed85b87651c8b77827c66b0febfc0f694d8be3618f1b1868b649a4b2308ba175e40657f8ec262d8ad6b1814078fcc', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('public-key', 1, '\x018313108d9cadd74b7c2c929acf78ea0e362ec370bc9f8143022fe0234a41ad332b58b358c3b6feff4b9b980a2f4533c573464cf5d3fbd22daae0dea9bf6bfd0396f186aac9743cfbe6ae8a9917', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('forwarded', 1, '\x01d7e3ffa113aede3ef60329b8e520d9f6ab2953c83ee96fa877180091b57266fcfea090fcf4dae6ab5ae2c339f6fba7797720297988e2ca840e27b1ffea2c63b5c02813a949535b8eaea37e7e3f17', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('own', 1, '\x01799d3af51cf4589e8afa65c3661f393470fcfaf8bcaaa08b56ffa6fc154e46015dd17a9fed64abb1022dade0aa3d0722098bee9fa216dcfb8bcf97783e259f7c90e01530f86d070a9696d19818df', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('polled', 1, '\x019c41b81a8b06afb57b6160875bcd1e34f7c5266a6565c8475a1bfb00f631af225df3503e28247f254f5b06af4e46c28cf534159145ed83386ad4c60d2d0d1a1482c6c053cc6e4110e2d463e0f352', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('sealed', 1, '\x0119cf2bc83c5f20082cb38f0efec7659aa657e17dfff60ee6ddb236f577f32b4311e4bd6a543680351477295b7feac806be6b53ba5693ffb483b32fb6083dd62f10953101ba5a902d3f71aa511fd3', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('telm', 1, '\x01289d2e457eccb819fec32ff017160d0b37f888deff40c9315f68cefde8273dc9de033018438486583a661bfaaae6d745ce5287b41dcbf2c408c0a870d565d9303fed1317f50850e4449f8774d87278672c91cb81167f104f26f42ca465ce2fd28089', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('svix', 1, '\x0191eccccf65d9de890d2a95e271a7df39457c1837953299a97a54d77eb619318189c07a53833d16ed050c7bb8506c5ab5f52fceec422a300fa5c9fe5f8e0717845a99b0408b2a5f07c5e4ac705213', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('rolchat', 2, '\x0155383b933eaf9b4912b3db2381f08ab97978aca711867ec2b7d6e157061d4ed39112a0e163f33a5c9da22857c5cc7b84487b701dc77e6278b81d9b535b6bbf7f92afd1a237bfc696a22721bdcfd531253c21ef1beceec5f168f9e4ec6b78be35d79a50083cff01f328c27a3f182085525a67', NULL, NULL, '\x013e1ebdff210d28d0ac8431ff3facdeb83183271db54bd1434449a0f0dbf67ab4288c30256083e62becfbb16a');
INSERT INTO zajil.secrets VALUES ('standard', 1, '\x01657c726e6b64655429e092dec7362fed9ef3c8d941e1e8430a5cd6ff277977b6307821eb90ca43286e14172cfaccecf3dd1ca20f930e954c8574eb6894a40bde778ea4cec0ae8b0429a2042f8ce6', 1798868188000000, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('standard', 2, '\x01f9557b4c0cdfc1799b650c971f9051fa4f1b4339cd94125a408925ae1c6e8cb3a314bef15e10678c6a1ef9edeb80096bf65e1771e8bb60b0a058c9805d7fd7993f712719d471d501c79d3732a5ca', NULL, NULL, '\x015ffeaab863a7bb15455b401e7fe3316fd3d1192ffd919a32d2ffc503d408c53895a8de037f0f9a7a611d9695');
INSERT INTO zajil.secrets VALUES ('filtered', 2, '\x0106e6915ec144c283e5c8a96a76b543f147ab1dda087543c4f9b53a6c85c7d7356a0077c296a5795ec421065223d9786dce3aed03fd6dc50a7764cab86d86ba31891e7f4d0f2a76a0695d3315124e', NULL, NULL, '\x01d72940002d4a96c7105f969262552aca84da11a2516a1e09663df7ae0c8db97e10e35d870b75e5743d5371e8');
INSERT INTO zajil.seen VALUES ('shop', '01614c69f9b9f29b40e09eaf5cacdf52', 1799472988000000);
INSERT INTO zajil.seen VALUES ('acme', '9df6c2c18c3af76c282100699d5c7dd6', 1799472988000000);
INSERT INTO zajil.sessions VALUES ('dab904069fdc1fd14ee08a9f0c113fdb2a7b1367165148186d9476b2f41508b9', true, '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 'link_01MB7VZQV0814MQQY1XCAC1S1G', 'admin', 'shop', NULL, 1798785388000000, NULL, 'support', NULL, 'ar', 3600, NULL, NULL, NULL);
INSERT INTO zajil.sessions VALUES ('971dd4138b98fadd4b3505953c568df301a3b61328853659db4fe5f65521b5a2', true, '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 'link_01MB7VZQV0814MQQY1XCAC1S2B', 'viewer', 'acme', NULL, 1798785388000000, NULL, NULL, NULL, NULL, 43200, NULL, NULL, NULL);
INSERT INTO zajil.source_credentials VALUES ('repository', 1, 'shop', '\x017cae3aeae7c4e20ee509d1f7e55a32ef34ded073a6f186c24be2cfe19e63c01463fc73bc0fbea29afa401cf41680ac40beb50555d1b128f707a0ab633994fceefec8e0bb96d2672b5042ba74b9f458f46508c09e63cbfe08', NULL, NULL, NULL);
INSERT INTO zajil.source_credentials VALUES ('src_01MB7VZQV0814MQQY1XCAC1S27', 1, 'acme', '\x0186b0f5d8936dc5e9cafe9ceaac0c15470448f003f3f5cf6f3712f6e12b413b0e6b188787bc30a70715c9e741abf7bf2c662246d00fff82f4722304eebb965da2c39ebb3cbc2a97325f961e53acaf93ef2ec2aa971c02027a', NULL, NULL, NULL);
INSERT INTO zajil.source_requests VALUES ('req_01MB7VZQV0814MQQY1XCAC1S14', 'shop', 'repository', 1798781788000000, 'POST', '127.0.0.1', 200, 'accepted', NULL, NULL, 1, 0, '["evt_01MB7VZQV0814MQQY1XCAC1S15"]');
INSERT INTO zajil.source_requests VALUES ('req_01MB7VZQV0814MQQY1XCAC1S29', 'acme', 'src_01MB7VZQV0814MQQY1XCAC1S27', 1798781788000000, 'POST', '127.0.0.1', 200, 'accepted', NULL, NULL, 1, 0, '["evt_01MB7VZQV0814MQQY1XCAC1S2A"]');
INSERT INTO zajil.sources VALUES ('repository', 'shop', 'github', '[]', false, 1798781788000000, 'Repository', NULL, 'src_01MB7VZQV0814MQQY1XCAC1S04', false, NULL, 1798781788000000);
INSERT INTO zajil.sources VALUES ('src_01MB7VZQV0814MQQY1XCAC1S27', 'acme', 'github', '[]', false, 1798781788000000, NULL, NULL, 'src_01MB7VZQV0814MQQY1XCAC1S27', false, NULL, 1798781788000000);
INSERT INTO zajil.usage VALUES ('acme', 29979696, 9, 'github.push', false, 1, 0, 0, 0, 0, 111);
INSERT INTO zajil.usage VALUES ('acme', 29979696, 9, 'ping', false, 1, 1, 1, 1, 0, 26);
INSERT INTO zajil.usage VALUES ('acme', 29979696, 9, 'order.paid', false, 4, 20, 14, 5, 2, 121);
INSERT INTO zajil.usage VALUES ('shop', 29979696, 1, 'sale.made', false, 3, 12, 3, 0, 0, 39);
INSERT INTO zajil.usage VALUES ('shop', 29979696, 1, 'github.push', false, 1, 1, 1, 0, 0, 99);
INSERT INTO zajil.usage_entries VALUES (19, '\x8194ce01c97430a473686f70a973616c652e6d616465009601000000000e');
INSERT INTO zajil.zajil_version VALUES ('0003', NULL);
SELECT pg_catalog.setval('zajil.issued_keys_key_seq', 14, true);
SELECT pg_catalog.setval('zajil.ordering_places', 1099514773504, true);
SELECT pg_catalog.setval('zajil.outbox_id_seq', 1, true);
SELECT pg_catalog.setval('zajil.usage_entries_id_seq', 19, true);
ALTER TABLE ONLY zajil.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.assignments
    ADD CONSTRAINT assignments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (delivery_id, number);
ALTER TABLE ONLY zajil.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.clock
    ADD CONSTRAINT clock_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.consumer_offsets
    ADD CONSTRAINT consumer_offsets_pkey PRIMARY KEY (stream);
ALTER TABLE ONLY zajil.deliveries_1798781788000_1798848000000
    ADD CONSTRAINT deliveries_1798781788000_1798848000000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.deliveries_1798848000000_1798934400000
    ADD CONSTRAINT deliveries_1798848000000_1798934400000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.deliveries_1798934400000_1799020800000
    ADD CONSTRAINT deliveries_1798934400000_1799020800000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.deliveries_default
    ADD CONSTRAINT deliveries_default_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.deliveries_kept
    ADD CONSTRAINT deliveries_pkey_kept PRIMARY KEY (id);
ALTER TABLE ONLY zajil.endpoint_credentials
    ADD CONSTRAINT endpoint_credentials_pkey PRIMARY KEY (endpoint_id, name);
ALTER TABLE ONLY zajil.endpoint_health
    ADD CONSTRAINT endpoint_health_pkey PRIMARY KEY (endpoint_id);
ALTER TABLE ONLY zajil.endpoint_revisions
    ADD CONSTRAINT endpoint_revisions_pkey PRIMARY KEY (endpoint_id, number);
ALTER TABLE ONLY zajil.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.event_keys
    ADD CONSTRAINT event_keys_pkey PRIMARY KEY (account_id, name);
ALTER TABLE ONLY zajil.event_labels
    ADD CONSTRAINT event_labels_pkey PRIMARY KEY (account_id, label, event_id);
ALTER TABLE ONLY zajil.event_type_versions
    ADD CONSTRAINT event_type_versions_pkey PRIMARY KEY (name, number);
ALTER TABLE ONLY zajil.event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (name);
ALTER TABLE ONLY zajil.events_1798781788000_1798848000000
    ADD CONSTRAINT events_1798781788000_1798848000000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.events_1798848000000_1798934400000
    ADD CONSTRAINT events_1798848000000_1798934400000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.events_1798934400000_1799020800000
    ADD CONSTRAINT events_1798934400000_1799020800000_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.events_default
    ADD CONSTRAINT events_default_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.events_kept
    ADD CONSTRAINT events_pkey_kept PRIMARY KEY (id);
ALTER TABLE ONLY zajil.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.issued_keys
    ADD CONSTRAINT issued_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY zajil.kept_replies
    ADD CONSTRAINT kept_replies_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY zajil.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.originals
    ADD CONSTRAINT originals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.outbox_rejected
    ADD CONSTRAINT outbox_rejected_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.owed_deliveries
    ADD CONSTRAINT owed_deliveries_pkey PRIMARY KEY (account_id, event_id, first_position);
ALTER TABLE ONLY zajil.owed_events
    ADD CONSTRAINT owed_events_pkey PRIMARY KEY (account_id, id);
ALTER TABLE ONLY zajil.payloads_1798781788000_1798848000000
    ADD CONSTRAINT payloads_1798781788000_1798848000000_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY zajil.payloads_1798848000000_1798934400000
    ADD CONSTRAINT payloads_1798848000000_1798934400000_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY zajil.payloads_1798934400000_1799020800000
    ADD CONSTRAINT payloads_1798934400000_1799020800000_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY zajil.payloads_default
    ADD CONSTRAINT payloads_default_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY zajil.payloads_kept
    ADD CONSTRAINT payloads_pkey_kept PRIMARY KEY (event_id);
ALTER TABLE ONLY zajil.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.rate_allowances
    ADD CONSTRAINT rate_allowances_pkey PRIMARY KEY (account_id, rate, expires_at);
ALTER TABLE ONLY zajil.refused_requests
    ADD CONSTRAINT refused_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.rejects
    ADD CONSTRAINT rejects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.renderings
    ADD CONSTRAINT renderings_pkey PRIMARY KEY (delivery_id, number);
ALTER TABLE ONLY zajil.request_templates
    ADD CONSTRAINT request_templates_pkey PRIMARY KEY (endpoint_key, hash);
ALTER TABLE ONLY zajil.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (endpoint_id, number);
ALTER TABLE ONLY zajil.seen
    ADD CONSTRAINT seen_pkey PRIMARY KEY (account_id, hash);
ALTER TABLE ONLY zajil.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY zajil.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (number);
ALTER TABLE ONLY zajil.source_credentials
    ADD CONSTRAINT source_credentials_pkey PRIMARY KEY (source_id, number);
ALTER TABLE ONLY zajil.source_requests
    ADD CONSTRAINT source_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.usage_cursor
    ADD CONSTRAINT usage_cursor_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.usage_entries
    ADD CONSTRAINT usage_entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY zajil.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (account, minute, account_key, type, private);
ALTER TABLE ONLY zajil.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (epoch);
ALTER TABLE ONLY zajil.zajil_version
    ADD CONSTRAINT zajil_version_pkc PRIMARY KEY (version_num);
CREATE UNIQUE INDEX accounts_by_key ON zajil.accounts USING btree (key);
CREATE INDEX accounts_by_position ON zajil.accounts USING btree ("position");
CREATE INDEX accounts_by_retention ON zajil.accounts USING btree (retention_days) WHERE (retention_days IS NOT NULL);
CREATE UNIQUE INDEX accounts_by_uid ON zajil.accounts USING btree (uid) WHERE (uid IS NOT NULL);
CREATE INDEX accounts_deleted ON zajil.accounts USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);
CREATE INDEX api_keys_by_account ON zajil.api_keys USING btree (account_id, id);
CREATE UNIQUE INDEX api_keys_by_hash ON zajil.api_keys USING btree (hash);
CREATE INDEX api_keys_to_warn_of ON zajil.api_keys USING btree (warn_at) WHERE (warn_at IS NOT NULL);
CREATE INDEX assignments_by_account ON zajil.assignments USING btree (account_id);
CREATE INDEX assignments_by_source ON zajil.assignments USING btree (source_id, id);
CREATE UNIQUE INDEX assignments_by_value ON zajil.assignments USING btree (source_id, value);
CREATE INDEX attempts_by_endpoint ON zajil.attempts USING btree (endpoint_key, attempt_id);
CREATE INDEX attempts_in_batch ON zajil.attempts USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX audit_by_account ON zajil.audit USING btree (account_id, id);
CREATE INDEX audit_by_deleted_account ON zajil.audit USING btree (deleted_account_id, id) WHERE (deleted_account_id IS NOT NULL);
CREATE INDEX deliveries_in_batch ON ONLY zajil.deliveries USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_recent_batch_id_idx ON ONLY zajil.deliveries_recent USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_1798781788000_1798848000000_batch_id_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_by_event ON ONLY zajil.deliveries USING btree (event_id);
CREATE INDEX deliveries_recent_event_id_idx ON ONLY zajil.deliveries_recent USING btree (event_id);
CREATE INDEX deliveries_1798781788000_1798848000000_event_id_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (event_id);
CREATE INDEX deliveries_dead ON ONLY zajil.deliveries USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_recent_finished_at_idx ON ONLY zajil.deliveries_recent USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_1798781788000_1798848000000_finished_at_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_tests ON ONLY zajil.deliveries USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_recent_account_key_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_1798781788000_179884800000_account_key_id_second_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_late ON ONLY zajil.deliveries USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_recent_endpoint_key_attempt_id_idx ON ONLY zajil.deliveries_recent USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_1798781788000_1798848000_endpoint_key_attempt_id_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_by_cause ON ONLY zajil.deliveries USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_recent_account_key_cause_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798781788000_179884_account_key_cause_id_second_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_by_account ON ONLY zajil.deliveries USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_recent_account_key_outcome_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_1798781788000_1798_account_key_outcome_id_second_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_by_failure_code ON ONLY zajil.deliveries USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_recent_account_key_status_code_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798781788000_1798_account_key_status_code_id_se_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_by_endpoint ON ONLY zajil.deliveries USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_recent_endpoint_key_outcome_id_second_idx ON ONLY zajil.deliveries_recent USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_1798781788000_1798_endpoint_key_outcome_id_secon_idx ON zajil.deliveries_1798781788000_1798848000000 USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_1798848000000_1798934400000_batch_id_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_1798848000000_1798934400000_event_id_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (event_id);
CREATE INDEX deliveries_1798848000000_1798934400000_finished_at_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_1798848000000_179893440000_account_key_id_second_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_1798848000000_1798934400_endpoint_key_attempt_id_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_1798848000000_179893_account_key_cause_id_second_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798848000000_1798_account_key_outcome_id_second_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_1798848000000_1798_account_key_status_code_id_se_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798848000000_1798_endpoint_key_outcome_id_secon_idx ON zajil.deliveries_1798848000000_1798934400000 USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_1798934400000_1799020800000_batch_id_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_1798934400000_1799020800000_event_id_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (event_id);
CREATE INDEX deliveries_1798934400000_1799020800000_finished_at_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_1798934400000_179902080000_account_key_id_second_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_1798934400000_1799020800_endpoint_key_attempt_id_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_1798934400000_179902_account_key_cause_id_second_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798934400000_1799_account_key_outcome_id_second_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_1798934400000_1799_account_key_status_code_id_se_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798934400000_1799_endpoint_key_outcome_id_secon_idx ON zajil.deliveries_1798934400000_1799020800000 USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_by_account_kept ON zajil.deliveries_kept USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_by_cause_kept ON zajil.deliveries_kept USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_by_endpoint_kept ON zajil.deliveries_kept USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_by_event_kept ON zajil.deliveries_kept USING btree (event_id);
CREATE INDEX deliveries_by_failure_code_kept ON zajil.deliveries_kept USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_dead_kept ON zajil.deliveries_kept USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_default_account_key_cause_id_second_idx ON zajil.deliveries_default USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_default_account_key_id_second_idx ON zajil.deliveries_default USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_default_account_key_outcome_id_second_idx ON zajil.deliveries_default USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_default_account_key_status_code_id_second_idx ON zajil.deliveries_default USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_default_batch_id_idx ON zajil.deliveries_default USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_default_endpoint_key_attempt_id_idx ON zajil.deliveries_default USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_default_endpoint_key_outcome_id_second_idx ON zajil.deliveries_default USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_default_event_id_idx ON zajil.deliveries_default USING btree (event_id);
CREATE INDEX deliveries_default_finished_at_idx ON zajil.deliveries_default USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_in_batch_kept ON zajil.deliveries_kept USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_late_kept ON zajil.deliveries_kept USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_tests_kept ON zajil.deliveries_kept USING btree (account_key, id_second) WHERE test;
CREATE INDEX endpoint_health_in_outage ON zajil.endpoint_health USING btree (endpoint_id) WHERE (outage_since IS NOT NULL);
CREATE INDEX endpoint_health_recovering ON zajil.endpoint_health USING btree (endpoint_id) WHERE (recovered_at IS NOT NULL);
CREATE INDEX endpoint_health_with_dead_letters ON zajil.endpoint_health USING btree (endpoint_id) WHERE (has_dead_letter IS NOT NULL);
CREATE INDEX endpoints_by_account ON zajil.endpoints USING btree (account_id, "position");
CREATE UNIQUE INDEX endpoints_by_key ON zajil.endpoints USING btree (key);
CREATE INDEX endpoints_by_uid ON zajil.endpoints USING btree (account_id, uid) WHERE (uid IS NOT NULL);
CREATE INDEX endpoints_deleted ON zajil.endpoints USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);
CREATE INDEX endpoints_disabled ON zajil.endpoints USING btree (account_id) WHERE (disabled_at IS NOT NULL);
CREATE INDEX endpoints_for_all_accounts ON zajil.endpoints USING btree (account_id) WHERE all_accounts;
CREATE INDEX endpoints_private ON zajil.endpoints USING btree (account_id) WHERE (private_types IS NOT NULL);
CREATE INDEX endpoints_unverified ON zajil.endpoints USING btree (challenge_at) WHERE (unverified_since IS NOT NULL);
CREATE INDEX event_keys_expiring ON zajil.event_keys USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX event_types_by_position ON zajil.event_types USING btree ("position");
CREATE INDEX event_types_private ON zajil.event_types USING btree (name) WHERE private;
CREATE INDEX events_by_group ON ONLY zajil.events USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_recent_account_id_group_json_id_idx ON ONLY zajil.events_recent USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_1798781788000_1798848000000_account_id_group_json_id_idx ON zajil.events_1798781788000_1798848000000 USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_by_account ON ONLY zajil.events USING btree (account_id, id);
CREATE INDEX events_recent_account_id_id_idx ON ONLY zajil.events_recent USING btree (account_id, id);
CREATE INDEX events_1798781788000_1798848000000_account_id_id_idx ON zajil.events_1798781788000_1798848000000 USING btree (account_id, id);
CREATE INDEX events_by_source ON ONLY zajil.events USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_recent_account_id_source_id_id_idx ON ONLY zajil.events_recent USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_1798781788000_1798848000000_account_id_source_id_id_idx ON zajil.events_1798781788000_1798848000000 USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_by_type ON ONLY zajil.events USING btree (account_id, type, id);
CREATE INDEX events_recent_account_id_type_id_idx ON ONLY zajil.events_recent USING btree (account_id, type, id);
CREATE INDEX events_1798781788000_1798848000000_account_id_type_id_idx ON zajil.events_1798781788000_1798848000000 USING btree (account_id, type, id);
CREATE INDEX events_by_original ON ONLY zajil.events USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_recent_original_id_idx ON ONLY zajil.events_recent USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_1798781788000_1798848000000_original_id_idx ON zajil.events_1798781788000_1798848000000 USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_1798848000000_1798934400000_account_id_group_json_id_idx ON zajil.events_1798848000000_1798934400000 USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_1798848000000_1798934400000_account_id_id_idx ON zajil.events_1798848000000_1798934400000 USING btree (account_id, id);
CREATE INDEX events_1798848000000_1798934400000_account_id_source_id_id_idx ON zajil.events_1798848000000_1798934400000 USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_1798848000000_1798934400000_account_id_type_id_idx ON zajil.events_1798848000000_1798934400000 USING btree (account_id, type, id);
CREATE INDEX events_1798848000000_1798934400000_original_id_idx ON zajil.events_1798848000000_1798934400000 USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_1798934400000_1799020800000_account_id_group_json_id_idx ON zajil.events_1798934400000_1799020800000 USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_1798934400000_1799020800000_account_id_id_idx ON zajil.events_1798934400000_1799020800000 USING btree (account_id, id);
CREATE INDEX events_1798934400000_1799020800000_account_id_source_id_id_idx ON zajil.events_1798934400000_1799020800000 USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_1798934400000_1799020800000_account_id_type_id_idx ON zajil.events_1798934400000_1799020800000 USING btree (account_id, type, id);
CREATE INDEX events_1798934400000_1799020800000_original_id_idx ON zajil.events_1798934400000_1799020800000 USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_by_account_kept ON zajil.events_kept USING btree (account_id, id);
CREATE INDEX events_by_group_kept ON zajil.events_kept USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_by_original_kept ON zajil.events_kept USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_by_source_kept ON zajil.events_kept USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_by_type_kept ON zajil.events_kept USING btree (account_id, type, id);
CREATE INDEX events_default_account_id_group_json_id_idx ON zajil.events_default USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_default_account_id_id_idx ON zajil.events_default USING btree (account_id, id);
CREATE INDEX events_default_account_id_source_id_id_idx ON zajil.events_default USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_default_account_id_type_id_idx ON zajil.events_default USING btree (account_id, type, id);
CREATE INDEX events_default_original_id_idx ON zajil.events_default USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX kept_replies_by_account ON zajil.kept_replies USING btree (account_id);
CREATE INDEX kept_replies_expiring ON zajil.kept_replies USING btree (expires_at);
CREATE INDEX notices_by_account ON zajil.notices USING btree (account_id, id);
CREATE INDEX notices_to_mail ON zajil.notices USING btree (mail_due_at) WHERE (mail_due_at IS NOT NULL);
CREATE INDEX originals_by_account ON zajil.originals USING btree (account_id);
CREATE UNIQUE INDEX originals_by_resend_key ON zajil.originals USING btree (account_id, resend_key) WHERE (resend_key IS NOT NULL);
CREATE INDEX queue_by_endpoint ON zajil.queue USING btree (account_key, endpoint_key, id);
CREATE INDEX queue_by_event ON zajil.queue USING btree (event_id);
CREATE INDEX queue_due ON zajil.queue USING btree (endpoint_key, due_at) WHERE (phase = 'queued'::text);
CREATE INDEX queue_in_batch ON zajil.queue USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX queue_in_group ON zajil.queue USING btree (endpoint_key, ordering_key, seq) WHERE (ordering_key IS NOT NULL);
CREATE INDEX queue_polled ON zajil.queue USING btree (due_at) WHERE (phase = 'polled'::text);
CREATE INDEX queue_scheduled ON zajil.queue USING btree (due_at) WHERE (phase = 'scheduled'::text);
CREATE INDEX queue_scheduled_by_account ON zajil.queue USING btree (account_key, due_at, id) WHERE (phase = 'scheduled'::text);
CREATE INDEX queue_tests ON zajil.queue USING btree (account_key) WHERE test;
CREATE INDEX rate_allowances_expiring ON zajil.rate_allowances USING btree (expires_at);
CREATE INDEX refused_requests_by_source ON zajil.refused_requests USING btree (account_id, source_id, id);
CREATE INDEX rejects_by_account ON zajil.rejects USING btree (account_id, id);
CREATE INDEX rejects_by_consumer ON zajil.rejects USING btree (consumer, id);
CREATE INDEX secrets_expiring ON zajil.secrets USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX seen_expiring ON zajil.seen USING btree (expires_at);
CREATE INDEX sessions_by_account ON zajil.sessions USING btree (account_id, actor);
CREATE INDEX sessions_expiring ON zajil.sessions USING btree (expires_at);
CREATE INDEX shards_by_epoch ON zajil.shards USING btree (epoch);
CREATE INDEX source_credentials_by_account ON zajil.source_credentials USING btree (account_id);
CREATE INDEX source_credentials_expiring ON zajil.source_credentials USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX source_requests_by_source ON zajil.source_requests USING btree (account_id, source_id, outcome, id);
CREATE INDEX sources_by_account ON zajil.sources USING btree (account_id, id);
CREATE UNIQUE INDEX sources_default ON zajil.sources USING btree (adapter) WHERE is_default;
CREATE INDEX usage_minutes ON zajil.usage USING btree (minute) WHERE ((minute % 15) <> 0);
CREATE INDEX usage_quarters ON zajil.usage USING btree (minute) WHERE (((minute % 15) = 0) AND ((minute % 60) <> 0));
ALTER INDEX zajil.deliveries_recent_batch_id_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798848000000_batch_id_idx;
ALTER INDEX zajil.deliveries_recent_event_id_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798848000000_event_id_idx;
ALTER INDEX zajil.deliveries_recent_finished_at_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798848000000_finished_at_idx;
ALTER INDEX zajil.deliveries_recent_account_key_id_second_idx ATTACH PARTITION zajil.deliveries_1798781788000_179884800000_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_attempt_id_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798848000_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_recent_account_key_cause_id_second_idx ATTACH PARTITION zajil.deliveries_1798781788000_179884_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_status_code_id_second_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798_account_key_status_code_id_se_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798781788000_1798_endpoint_key_outcome_id_secon_idx;
ALTER INDEX zajil.deliveries_recent_batch_id_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798934400000_batch_id_idx;
ALTER INDEX zajil.deliveries_recent_event_id_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798934400000_event_id_idx;
ALTER INDEX zajil.deliveries_recent_finished_at_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798934400000_finished_at_idx;
ALTER INDEX zajil.deliveries_recent_account_key_id_second_idx ATTACH PARTITION zajil.deliveries_1798848000000_179893440000_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_attempt_id_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798934400_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_recent_account_key_cause_id_second_idx ATTACH PARTITION zajil.deliveries_1798848000000_179893_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_status_code_id_second_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798_account_key_status_code_id_se_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798848000000_1798_endpoint_key_outcome_id_secon_idx;
ALTER INDEX zajil.deliveries_recent_batch_id_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799020800000_batch_id_idx;
ALTER INDEX zajil.deliveries_recent_event_id_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799020800000_event_id_idx;
ALTER INDEX zajil.deliveries_recent_finished_at_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799020800000_finished_at_idx;
ALTER INDEX zajil.deliveries_recent_account_key_id_second_idx ATTACH PARTITION zajil.deliveries_1798934400000_179902080000_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_attempt_id_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799020800_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_recent_account_key_cause_id_second_idx ATTACH PARTITION zajil.deliveries_1798934400000_179902_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_status_code_id_second_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799_account_key_status_code_id_se_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798934400000_1799_endpoint_key_outcome_id_secon_idx;
ALTER INDEX zajil.deliveries_by_account ATTACH PARTITION zajil.deliveries_by_account_kept;
ALTER INDEX zajil.deliveries_by_cause ATTACH PARTITION zajil.deliveries_by_cause_kept;
ALTER INDEX zajil.deliveries_by_endpoint ATTACH PARTITION zajil.deliveries_by_endpoint_kept;
ALTER INDEX zajil.deliveries_by_event ATTACH PARTITION zajil.deliveries_by_event_kept;
ALTER INDEX zajil.deliveries_by_failure_code ATTACH PARTITION zajil.deliveries_by_failure_code_kept;
ALTER INDEX zajil.deliveries_dead ATTACH PARTITION zajil.deliveries_dead_kept;
ALTER INDEX zajil.deliveries_recent_account_key_cause_id_second_idx ATTACH PARTITION zajil.deliveries_default_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_id_second_idx ATTACH PARTITION zajil.deliveries_default_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_default_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_status_code_id_second_idx ATTACH PARTITION zajil.deliveries_default_account_key_status_code_id_second_idx;
ALTER INDEX zajil.deliveries_recent_batch_id_idx ATTACH PARTITION zajil.deliveries_default_batch_id_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_attempt_id_idx ATTACH PARTITION zajil.deliveries_default_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_default_endpoint_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_event_id_idx ATTACH PARTITION zajil.deliveries_default_event_id_idx;
ALTER INDEX zajil.deliveries_recent_finished_at_idx ATTACH PARTITION zajil.deliveries_default_finished_at_idx;
ALTER INDEX zajil.deliveries_in_batch ATTACH PARTITION zajil.deliveries_in_batch_kept;
ALTER INDEX zajil.deliveries_late ATTACH PARTITION zajil.deliveries_late_kept;
ALTER INDEX zajil.deliveries_by_cause ATTACH PARTITION zajil.deliveries_recent_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_tests ATTACH PARTITION zajil.deliveries_recent_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_by_account ATTACH PARTITION zajil.deliveries_recent_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_by_failure_code ATTACH PARTITION zajil.deliveries_recent_account_key_status_code_id_second_idx;
ALTER INDEX zajil.deliveries_in_batch ATTACH PARTITION zajil.deliveries_recent_batch_id_idx;
ALTER INDEX zajil.deliveries_late ATTACH PARTITION zajil.deliveries_recent_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_by_endpoint ATTACH PARTITION zajil.deliveries_recent_endpoint_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_by_event ATTACH PARTITION zajil.deliveries_recent_event_id_idx;
ALTER INDEX zajil.deliveries_dead ATTACH PARTITION zajil.deliveries_recent_finished_at_idx;
ALTER INDEX zajil.deliveries_tests ATTACH PARTITION zajil.deliveries_tests_kept;
ALTER INDEX zajil.events_recent_account_id_group_json_id_idx ATTACH PARTITION zajil.events_1798781788000_1798848000000_account_id_group_json_id_idx;
ALTER INDEX zajil.events_recent_account_id_id_idx ATTACH PARTITION zajil.events_1798781788000_1798848000000_account_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_source_id_id_idx ATTACH PARTITION zajil.events_1798781788000_1798848000000_account_id_source_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_type_id_idx ATTACH PARTITION zajil.events_1798781788000_1798848000000_account_id_type_id_idx;
ALTER INDEX zajil.events_recent_original_id_idx ATTACH PARTITION zajil.events_1798781788000_1798848000000_original_id_idx;
ALTER INDEX zajil.events_recent_account_id_group_json_id_idx ATTACH PARTITION zajil.events_1798848000000_1798934400000_account_id_group_json_id_idx;
ALTER INDEX zajil.events_recent_account_id_id_idx ATTACH PARTITION zajil.events_1798848000000_1798934400000_account_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_source_id_id_idx ATTACH PARTITION zajil.events_1798848000000_1798934400000_account_id_source_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_type_id_idx ATTACH PARTITION zajil.events_1798848000000_1798934400000_account_id_type_id_idx;
ALTER INDEX zajil.events_recent_original_id_idx ATTACH PARTITION zajil.events_1798848000000_1798934400000_original_id_idx;
ALTER INDEX zajil.events_recent_account_id_group_json_id_idx ATTACH PARTITION zajil.events_1798934400000_1799020800000_account_id_group_json_id_idx;
ALTER INDEX zajil.events_recent_account_id_id_idx ATTACH PARTITION zajil.events_1798934400000_1799020800000_account_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_source_id_id_idx ATTACH PARTITION zajil.events_1798934400000_1799020800000_account_id_source_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_type_id_idx ATTACH PARTITION zajil.events_1798934400000_1799020800000_account_id_type_id_idx;
ALTER INDEX zajil.events_recent_original_id_idx ATTACH PARTITION zajil.events_1798934400000_1799020800000_original_id_idx;
ALTER INDEX zajil.events_by_account ATTACH PARTITION zajil.events_by_account_kept;
ALTER INDEX zajil.events_by_group ATTACH PARTITION zajil.events_by_group_kept;
ALTER INDEX zajil.events_by_original ATTACH PARTITION zajil.events_by_original_kept;
ALTER INDEX zajil.events_by_source ATTACH PARTITION zajil.events_by_source_kept;
ALTER INDEX zajil.events_by_type ATTACH PARTITION zajil.events_by_type_kept;
ALTER INDEX zajil.events_recent_account_id_group_json_id_idx ATTACH PARTITION zajil.events_default_account_id_group_json_id_idx;
ALTER INDEX zajil.events_recent_account_id_id_idx ATTACH PARTITION zajil.events_default_account_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_source_id_id_idx ATTACH PARTITION zajil.events_default_account_id_source_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_type_id_idx ATTACH PARTITION zajil.events_default_account_id_type_id_idx;
ALTER INDEX zajil.events_recent_original_id_idx ATTACH PARTITION zajil.events_default_original_id_idx;
ALTER INDEX zajil.events_by_group ATTACH PARTITION zajil.events_recent_account_id_group_json_id_idx;
ALTER INDEX zajil.events_by_account ATTACH PARTITION zajil.events_recent_account_id_id_idx;
ALTER INDEX zajil.events_by_source ATTACH PARTITION zajil.events_recent_account_id_source_id_id_idx;
ALTER INDEX zajil.events_by_type ATTACH PARTITION zajil.events_recent_account_id_type_id_idx;
ALTER INDEX zajil.events_by_original ATTACH PARTITION zajil.events_recent_original_id_idx;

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
CREATE TABLE zajil.deliveries_1798763411000_1798848000000 (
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
    failure_status_code integer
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
CREATE TABLE zajil.events_1798763411000_1798848000000 (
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
CREATE TABLE zajil.payloads_1798763411000_1798848000000 (
    event_id bytea NOT NULL,
    data bytea NOT NULL,
    downgrades bytea,
    kept boolean DEFAULT false NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY zajil.payloads_1798763411000_1798848000000 ALTER COLUMN data SET STORAGE EXTERNAL;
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
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798763411000_1798848000000 FOR VALUES FROM ('\x01a2cea7763800000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.deliveries_recent ATTACH PARTITION zajil.deliveries_default DEFAULT;
ALTER TABLE ONLY zajil.deliveries ATTACH PARTITION zajil.deliveries_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.deliveries ATTACH PARTITION zajil.deliveries_recent FOR VALUES IN (false);
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798763411000_1798848000000 FOR VALUES FROM ('\x01a2cea7763800000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.events_recent ATTACH PARTITION zajil.events_default DEFAULT;
ALTER TABLE ONLY zajil.events ATTACH PARTITION zajil.events_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.events ATTACH PARTITION zajil.events_recent FOR VALUES IN (false);
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798763411000_1798848000000 FOR VALUES FROM ('\x01a2cea7763800000000000000000000') TO ('\x01a2d3b2300000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798848000000_1798934400000 FOR VALUES FROM ('\x01a2d3b2300000000000000000000000') TO ('\x01a2d8d88c0000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_1798934400000_1799020800000 FOR VALUES FROM ('\x01a2d8d88c0000000000000000000000') TO ('\x01a2ddfee80000000000000000000000');
ALTER TABLE ONLY zajil.payloads_recent ATTACH PARTITION zajil.payloads_default DEFAULT;
ALTER TABLE ONLY zajil.payloads ATTACH PARTITION zajil.payloads_kept FOR VALUES IN (true);
ALTER TABLE ONLY zajil.payloads ATTACH PARTITION zajil.payloads_recent FOR VALUES IN (false);
INSERT INTO zajil.accounts VALUES ('shop', 'pos_01MB7AEXHR8CFZNBJSSN324600', 2557120773133402216, NULL, '[]', NULL, '\x01a3d67b5ca9410a7a8670a46ff5baec590cf417b3dd35c16b151cd01e35ca6db07c16ee490b030712a832f749bbc20a105494f7eda53ab05f5bb153f3f40bc91164fb362defbeed053b3317e6181988fd0d30fc9fac3880e83ee8e1619f41db267062d755cb9611b56176474281347f0dcd35', 1798763411000000, 1798763411000000, NULL, 50, NULL, 'shop-7', '{"plan": "gold"}', NULL, 1, NULL);
INSERT INTO zajil.accounts VALUES ('acme', 'pos_01MB7AEXHR8CFZNBJSSN32461M', 6372498722678692739, 'متجر Acme', '["ops@example.com"]', 'ar', '\x01bf318e150af6aeda57920fe5333ebc753c6864609bab8621b08a9e8dc6682fd4ca8717c29e76517ecae3c64ddacb0575e2aea9764209e0c13106b1246ec14e17e8e656667e80bb15da7d8b82ccc80b084621e599a9c3dd12a4501dff0e90fb395a8479b7025d583f155fdaa1623a28b7b7db', 1798763411000000, 1798763411000000, NULL, NULL, NULL, NULL, '{}', NULL, 9, NULL);
INSERT INTO zajil.api_keys VALUES ('key_01MB7AEXHR8CFZNBJSSN32461J', 'c2f1ab10d9a35e9cc3a0d45d103a47d2de1b3f790551d70364fcc52611ad828c', 'viewer', NULL, NULL, NULL, 1798763411000000, false, NULL, NULL, NULL);
INSERT INTO zajil.api_keys VALUES ('key_01MB7AEXHR8CFZNBJSSN324644', '66cf9897ab5f3407768d85ae01cea18b20390446fbad17d95719d4511458b19e', 'viewer', 'acme', NULL, NULL, 1798763411000000, false, NULL, NULL, NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 2, 1, 500, '\x01a2cea77638431ffaae59cd4622181b', NULL, '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', '\x01a2cea77638431ffaae59cd46221827', '\x749aa78b5f41a92ad30200006120000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366bb43cb37a9ed7b453019813503636e993f524f3874742d06a3b94e776d4c2b11203fe95f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 4, 1, 500, '\x01a2cea77638431ffaae59cd4622181d', NULL, '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', '\x01a2cea77638431ffaae59cd46221828', '\x74e18e664997882a130200006624000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366bed72038c17aaaf6df12f3da2d149235e969c6d965793709ad96317b015601e71b4eb95caf9d504ece49228775aa75178acd501785473e39f7341acf65375630303fe95f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 5, 1, 500, '\x01a2cea77638431ffaae59cd46221826', NULL, '\x01a2cea77638431ffaae59cd46221825', 'github.push', 'http_status', '\x01a2cea77638431ffaae59cd46221829', '\x70504f535400687474703a2f2f3132372e302e302e313a34323431352f686f6f6b0063757272656e74003a54686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e000000000033343235007b22616363657074223a222a2f2a222c22757365722d6167656e74223a22707974686f6e2d68747470782f302e32392e30222c22782d6769746875622d6576656e74223a2270757368222c22782d6769746875622d64656c6976657279223a226d73675f31222c22617574686f72697a6174696f6e223a222a2a2a2a2a2a2a2a222c22782d6875622d7369676e61747572652d323536223a222a2a2a2a2a2a2a2a227d007b22636f6e74656e742d6c656e677468223a2230222c2264617465223a224672692c203031204a616e20323032372030303a33303a313320474d54222c22736572766572223a22507974686f6e2f332e31312061696f687474702f332e31342e35227d00', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 3, 1, 500, '\x01a2cea77638431ffaae59cd4622181c', NULL, '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', '\x01a2cea77638431ffaae59cd4622182a', '\x70504f535400687474703a2f2f3132372e302e302e313a34323431352f686f6f6b0063757272656e74003a54686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e003100000000383937007b22436f6e74656e742d54797065223a226170706c69636174696f6e2f6a736f6e222c22416363657074223a222a2f2a222c22557365722d4167656e74223a225a616a696c2f302e322e30222c22776562686f6f6b2d6964223a226576745f30314d423741455848523843465a4e424a53534e333234363054222c22776562686f6f6b2d74696d657374616d70223a2231373938373633343131222c22776562686f6f6b2d7369676e6174757265223a2276312c78617a5242666f4b4f4462774851666c394f416f4773347238455643724c58453065664b76374869556f4d3d227d007b22636f6e74656e742d6c656e677468223a2230222c2264617465223a224672692c203031204a616e20323032372030303a33303a313320474d54222c22736572766572223a22507974686f6e2f332e31312061696f687474702f332e31342e35227d00', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 13, 1, 404, '\x01a2cea77638431ffaae59cd46221862', NULL, '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221867', '\x743443974641e7288b17000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e0093f3366bd6d0157b455fd37772d9c0b860311de149a499c850212671029ed23785cbc9036f726465722e706169640003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 14, 1, 404, '\x01a2cea77638431ffaae59cd46221863', NULL, '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221868', '\x7452d0042aa4c8287f17000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e0093f3366b4250a0c7aa806fcc2a08cc4577c1f14c028b9b704438fa028526ce340700fcb403fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 10, 1, 404, '\x01a2cea77638431ffaae59cd4622185f', NULL, '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221869', '\x74bd786f4b6192286e17000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e0093f3366b76312c586a612f5879587a6a72445751705141796a5a69684a744d74584a44464c4e725275715239692f64474c553d2076312c794c414c624a53384f625753306269617670686d577038722f343956584f515a57393267327a576f77534d3d0003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 11, 1, 500, '\x01a2cea77638431ffaae59cd4622186e', NULL, '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221872', '\x74e4c8caef8ca028dd05000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366b81280e7562c5376d5ba6388e921f188dd7e8ffc3e440298f3e2a4c740b6acae36e6f6e63655f30314d423741455848523843465a4e424a53534e33323436334b0003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 14, 1, 500, '\x01a2cea77638431ffaae59cd46221871', NULL, '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221874', '\x7452d0042aa4c828d905000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366b53d8428545c43e2d157e80198276fd270680e67f2edb116494c357b9a059def003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 12, 1, 500, '\x01a2cea77638431ffaae59cd4622186f', NULL, '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221875', '\x74be4a242cfebd28b705000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366bda159916a211d0334ef1e67a2ba5f259d2698b3e76fa01bd935a52c86a1d3953659ad2190d59fc18492a9a56a0a0e55aabf54ab6bb272eb57e36fd50e195c8aa310003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.attempts VALUES (1798763411000000, 1798763411000000, 10, 1, 500, '\x01a2cea77638431ffaae59cd4622186d', NULL, '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', '\x01a2cea77638431ffaae59cd46221876', '\x74bd786f4b6192285e05000054686520656e64706f696e7420616e7377657265642035303020496e7465726e616c20536572766572204572726f722e0093f3366b76312c366d634d436644506663434f6830384841506179754e5437776f68555446657433336456372b34304b62343d2076312c7855663359754f5035734362435747734f674b61366a316b7048684f51356c672b6974356b6d4d444733673d0003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324601', 'shop', 1798763411000000, 'operator', 'account.created', 'shop', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324602', NULL, 1798763411000000, 'operator', 'event_type.saved', 'sale.audited', '{"private": true}', NULL, false, 'operator', NULL, '{"description": {"from": "", "to": "Checked."}, "private": {"from": false, "to": true}}', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324605', 'shop', 1798763411000000, 'operator', 'source.created', 'repository', '{"adapter": "github"}', NULL, false, 'operator', 'Repository', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324607', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324609', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'transformed', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460B', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'public-key', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460D', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'forwarded', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460F', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'own', '{}', NULL, true, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460H', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'polled', '{}', NULL, false, 'operator', 'https://hooks.example.com', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460K', 'shop', 1798763411000000, 'operator', 'endpoint.created', 'sealed', '{}', NULL, false, 'operator', 'https://hooks.example.com', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32460S', 'shop', 1798763411000000, 'operator', 'event.erased', 'evt_01MB7AEXHR8CFZNBJSSN32460M', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461B', 'shop', 1798763411000000, 'operator', 'endpoint.disabled', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461C', 'shop', 1798763411000000, 'operator', 'endpoint.disabled', 'transformed', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461D', 'shop', 1798763411000000, 'operator', 'endpoint.disabled', 'public-key', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461E', 'shop', 1798763411000000, 'operator', 'endpoint.disabled', 'forwarded', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461F', 'shop', 1798763411000000, 'operator', 'endpoint.disabled', 'own', '{}', NULL, true, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461H', 'shop', 1798763411000000, 'operator', 'portal_link.created', 'link_01MB7AEXHR8CFZNBJSSN32461G', '{"role": "admin", "name": "support"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461K', NULL, 1798763411000000, 'operator', 'key.created', 'key_01MB7AEXHR8CFZNBJSSN32461J', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461N', 'acme', 1798763411000000, 'operator', 'account.created', 'acme', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461P', NULL, 1798763411000000, 'operator', 'event_type.saved', 'order.paid', '{}', NULL, false, 'operator', NULL, '{"description": {"from": "", "to": "Paid."}, "schema": {"from": null, "to": "{\"type\":\"object\"}"}}', NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461S', 'acme', 1798763411000000, 'operator', 'endpoint.created', 'standard', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461V', 'acme', 1798763411000000, 'operator', 'endpoint.created', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461X', 'acme', 1798763411000000, 'operator', 'endpoint.created', 'rolchat-automation', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32461Z', 'acme', 1798763411000000, 'operator', 'endpoint.created', 'telm', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324621', 'acme', 1798763411000000, 'operator', 'endpoint.created', 'svix', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324622', 'acme', 1798763411000000, 'operator', 'automation_secret.viewed', 'acme', '{}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324623', 'acme', 1798763411000000, 'operator', 'secret.revoked', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324626', 'acme', 1798763411000000, 'operator', 'secret.rotated', 'standard', '{"overlap_seconds": 86400}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324628', 'acme', 1798763411000000, 'operator', 'source.created', 'src_01MB7AEXHR8CFZNBJSSN324627', '{"adapter": "github"}', NULL, false, 'operator', 'github', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32462C', 'acme', 1798763411000000, 'operator', 'portal_link.created', 'link_01MB7AEXHR8CFZNBJSSN32462B', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32462H', 'acme', 1798763411000000, 'operator', 'endpoint.tested', 'standard', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32463X', 'acme', 1798763411000000, 'operator', 'endpoint.disabled', 'rolchat', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324640', 'shop', 1798763411000000, 'operator', 'secret.revoked', 'filtered', '{}', NULL, false, 'operator', 'http://127.0.0.1:42415', NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324645', 'acme', 1798763411000000, 'operator', 'key.created', 'key_01MB7AEXHR8CFZNBJSSN324644', '{"role": "viewer"}', NULL, false, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324646', 'acme', 1798763411000000, 'operator', 'payloads.viewed', 'evt_01MB7AEXHR8CFZNBJSSN32463Q', '{"count": 1, "event_ids": ["evt_01MB7AEXHR8CFZNBJSSN32463Q"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324647', 'acme', 1798763411000000, 'operator', 'payloads.viewed', 'evt_01MB7AEXHR8CFZNBJSSN32463C', '{"count": 1, "event_ids": ["evt_01MB7AEXHR8CFZNBJSSN32463C"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324648', 'acme', 1798763411000000, 'operator', 'payloads.viewed', 'evt_01MB7AEXHR8CFZNBJSSN32462Y', '{"count": 1, "event_ids": ["evt_01MB7AEXHR8CFZNBJSSN32462Y"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN324649', 'acme', 1798763411000000, 'operator', 'payloads.viewed', 'evt_01MB7AEXHR8CFZNBJSSN32462J', '{"count": 1, "event_ids": ["evt_01MB7AEXHR8CFZNBJSSN32462J"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.audit VALUES ('aud_01MB7AEXHR8CFZNBJSSN32464A', 'acme', 1798763411000000, 'operator', 'payloads.viewed', 'evt_01MB7AEXHR8CFZNBJSSN32462D', '{"count": 1, "event_ids": ["evt_01MB7AEXHR8CFZNBJSSN32462D"]}', NULL, true, 'operator', NULL, NULL, NULL);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 10, 1, 200, 200, true, NULL, '\x01a2cea77638431ffaae59cd4622184e', '\x01a2cea77638431ffaae59cd4622184d', 'ping', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd46221850', '\x74947fc7356263088203000093f3366b3fc59d032bb7a4d29e0c84a80c0b0daa1ed1bdd157a6d1cd0dd0d8319c45592b03fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 10, 1, 200, 200, false, NULL, '\x01a2cea77638431ffaae59cd46221853', '\x01a2cea77638431ffaae59cd46221852', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd4622185b', '\x74bd786f4b61920a170200003223000093f3366b76312c5858596a51482b41474c793468706b71474837485638797269396e2f6a4a5763365362785a4677586253493d2076312c532f3471675a786f5a484a78396f57563148423578454266304f66645a3343316d6a5632334d4945775a733d0003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 11, 1, 200, 200, false, NULL, '\x01a2cea77638431ffaae59cd46221854', '\x01a2cea77638431ffaae59cd46221852', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd46221858', '\x74e4c8caef8ca008bc24000093f3366b18dcd0cd2c794e3510dba129154b11538c8627876f9d1e748addf38064d9c5fd6e6f6e63655f30314d423741455848523843465a4e424a53534e3332343632530003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 12, 1, 200, 200, false, NULL, '\x01a2cea77638431ffaae59cd46221855', '\x01a2cea77638431ffaae59cd46221852', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd4622185a', '\x74be4a242cfebd08a724000093f3366b9cd91f956a82cbaf18e36770266f8c60b23d8fe3f49101e6577c384d044892d056f019ac677c9ca4322ada9ea8b53fe00372a296feb1ce7311a924ee5246efa6310003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 13, 1, 200, 200, false, NULL, '\x01a2cea77638431ffaae59cd46221856', '\x01a2cea77638431ffaae59cd46221852', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd4622185d', '\x743443974641e70abe0500004d21000093f3366b6b922ef4037ae504093eaaf1d7629b53358983fbe6d6ac4fe7c045f03d030b3f6f726465722e706169640003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 14, 1, 200, 200, false, NULL, '\x01a2cea77638431ffaae59cd46221857', '\x01a2cea77638431ffaae59cd46221852', 'order.paid', NULL, NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd4622185c', '\x7452d0042aa4c80aff150000d811000093f3366bd753637bc376bf20d01103cea8495d040daef24146c864a8158710632ed699f603fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', NULL, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 11, 1, 404, 0, false, NULL, '\x01a2cea77638431ffaae59cd46221860', '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd46221865', '\x74e4c8caef8ca0289c17000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e0093f3366be61266fe7b7c7d19446a79ee877d26ec4ffd430a1fe96e229869758adad124d76e6f6e63655f30314d423741455848523843465a4e424a53534e3332343633360003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', true, NULL, NULL, true);
INSERT INTO zajil.deliveries_kept VALUES (1798763411, 1798763411000000, 1798763411000000, 1798763411000000, NULL, 9, 12, 1, 404, 0, false, NULL, '\x01a2cea77638431ffaae59cd46221861', '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', NULL, NULL, NULL, '\x01a2cea77638431ffaae59cd46221864', '\x74be4a242cfebd288317000054686520656e64706f696e7420616e73776572656420343034204e6f7420466f756e642e0093f3366b875755e133fb6130da5e2cb1aeac99853bd0a34002134befd06c57fef9064bfa93c46ade7a3a3ae041c1120b8a1d9143ff1e87e8d30dbbfd47e7eb895657ac29310003fe96f3366b26507974686f6e2f332e31312061696f687474702f332e31342e3500ff', true, NULL, NULL, true);
INSERT INTO zajil.endpoint_credentials VALUES ('sealed', 'oauth2', '\x01c2f24252f808687987f88dc05d4b46e2a60226db9331f13c9f6f1789cbd809cfb88db44d62b309d265da00a503ec94492682090508f71c14674afa4ed753a3c68264d32b034b9e3125cf692f581f10f5ad151b8088add22d379e8d2d2aa898c182cb07ee4cd074ae4c715d0b3ed057976d12ce1f07655759f4adf1acd3b79feeabca7b43fb3b70191acd050afd13e780feb91c07241ffd28e6b54a98dbeea4561e29fecc6678e8277a42', '{"scope": "a b", "audience": null, "auth": "basic", "token_url": "http://127.0.0.1:2/token", "client_id": "zajil", "has_client_secret": true}');
INSERT INTO zajil.endpoint_credentials VALUES ('sealed', 'tls', '\x01e5eca1d287d6eea6ea7215b67c4e6d2c9ec9f10b41b00b022aad203bc967062f1d865784b070b448af38e96c7805f30d7d339b6bdeb91e9c41b9b09b8091bf5d8266eb79069f1e9b9664891f759ae8917faaaa9f0222ff07af71ea7a082a5bd4aca568c480a3fbb57afb3f1f841ed7e4fa64e50eaaf4726e50688bf3ee7a2762c788141d85c67b1304f66641054cd14cc0bfa2b80e88b13b2ceac2bc2391c4c69082028bbd0314b457cebca48c9e413b40054ea17052fa5c56a4b957019e19d772096828200388f764fc79824d464d811f33d1813913786f66087be9826d10108d51de0bd470837c2a1dfac9d63a7db38610a7c0eab6fca14a3a11efe32fcfcb945fe92868e3bf6da857d21c7ec097b55e9b0a9d4e8c3121cc07f6d7d73e8d526bcd13ef9ca17076ef7eaad61b1a0a76a979f300fdadfd757d4042ac1b72b23c832d06919671b80a9a6da65e132b2bd6c0c2472ea5455bc9f588b608eeff0af7f525e7e2ad91e37a9f302a280b54b9f37eec27284c721030b2a97a53cfca30308a67ef8b3d519673aa121eab28bc55a38bd9bb5256df2adb79d0eb20f6f8c7b1bcfe529174e7840632d74bbb09da977ab8b0cdc8bb776de805e01c0494b81f9e1d76071fc4ab44daba92f7ae50b71d0e2d51714e43fca8c1e2e5e3dfcb8bd2f8830e3839af2a47fe84275f9b75c31842526d83eb8848380e2263b3dd811772eb8454d88b8aeaceb4fe486761d655dd165c34994c4d50890b3d016fc969be963111e633a3cafc64f807713830fa15a84ff312645caa09e5fc8702cfdd61897bf445dc385519aa2b45c64dcbe1f1fd3953b5a187742f66ebd1d6356a5894676f21d220a5eb30462ec71a541e5ce74ca5734088115ca723c77bcccd57e73d23b3795a9ddfc3966b863e89a03c0c0976208dd98082da8d2d15c715abacbf2c489fe593d9d15f396a05db2d46b98c1c3e26315ac21a377a8d272a3105d76c77726db70bea7e7d83290d7c361715407439136461b2d6337e3ca6ec7d26c1ca98ab00b816d4995fd9a7b25669226571ac7e4e43918167d4e9494ee32575f89cceef7f41f18f2293a226f2064effcbad7595c5db7623da26eccf7e2f2fea', '{"subject": "CN=zajil,O=Acme", "expires_at": "2126-12-08T00:30:11Z", "ca_subject": null, "ca_expires_at": null, "has_ca": false, "has_certificate": true}');
INSERT INTO zajil.endpoint_credentials VALUES ('standard', 'headers', '\x014113eae4bb16c3dac91f7da8f572a9a12f5a94be817ab431def200aaaac6887f924cc510e04aebbd0c2935bf816189b095293a4d5e2eeecf8b4f', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('standard', 'basic_auth', '\x01bd55fcbafca0996301c6015b4cee3f7d381342508a30e72e3e89aff31f6dec7e6d964cc68dd431c418bf40eb8ddebe55b4d60fccb776', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat', 'headers', '\x0174a2bcd590c519729ffd444393b8dc89b68ad8500bce50868844e7db4b7b9cfbc0add76f1efddb65fc986a3c1e319d2d2f2d15949085de7673c9', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat', 'basic_auth', '\x018cb384b01fe6ebdc7b453d6fc91ba46bdb83a3cdb24893a104fc55fcfce4ad05aaccb7de7a039ad5c499e4e7de8cdecf07da65a1a809', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat-automation', 'headers', '\x01dd7c67f1de3d1eed166eb04bdeadb8721d3bbc4abbda45bbab181a7118bd9fd47211478f8966f2a0eb844ce8e2f277439f8ab8f63ee9d36d1e21', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('rolchat-automation', 'basic_auth', '\x01cda721477cac9806a68fde129cc819541c26e1414323af800ee96f39578bca344d7907a845c45a5b6d711f18c6f4be2bfb9bcdedcc24', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('telm', 'headers', '\x019105c567be96b9aef9f2c8a099094e81141572031231940eae28d2938b03e944acf5e8a859725cbeb1c636f704e400eac9dc108c889c176ae84a', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('telm', 'basic_auth', '\x015c713c1ad3afed199a8d3e1561be74396e1f0a3f50fa2734d48a1b2ccfa7db2e47d8c486ea0ce2a388d360644ecaaf56bf616d4bb5a7', NULL);
INSERT INTO zajil.endpoint_credentials VALUES ('svix', 'headers', '\x0169f95d414041a9cdfee56da291ab2b12d742be9719ce99919a90819c6d3fcb4ef9b7f46291df7558d0c5025985e6b824674510040f4276745cb9', '["X-Token"]');
INSERT INTO zajil.endpoint_credentials VALUES ('svix', 'basic_auth', '\x016cbdb1430eec9006860bb4568e9b3d739d27de12490277b90a8405fd22ae42d4a375b3cc5a0eed2d1f6d553e05002d7dbc650cc6c9f3', NULL);
INSERT INTO zajil.endpoint_health VALUES ('polled', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('sealed', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('filtered', 1, 1798763411000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('transformed', 1, 1798763411000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('public-key', 1, 1798763411000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('forwarded', 1, 1798763411000000, NULL, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('own', 0, NULL, NULL, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.endpoint_health VALUES ('telm', 1, 1798763411000000, 1798763411000000, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 404);
INSERT INTO zajil.endpoint_health VALUES ('rolchat-automation', 2, 1798763411000000, 1798763411000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('standard', 2, 1798763411000000, 1798763411000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('svix', 2, 1798763411000000, 1798763411000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'http_status', 500);
INSERT INTO zajil.endpoint_health VALUES ('rolchat', 2, 1798763411000000, 1798763411000000, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, 'http_status', 500);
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
INSERT INTO zajil.endpoints VALUES ('polled', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN32460G', 'https://hooks.example.com/api/v1/endpoints/polled/poll', 'standard', '["sale.*"]', false, NULL, NULL, false, NULL, NULL, 1798763411000000, 1798763411000000, NULL, 'polling', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 7, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('sealed', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN32460J', 'https://hooks.example.com/', 'standard', '["no"]', false, NULL, NULL, false, NULL, NULL, 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 8, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('transformed', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN324608', 'http://127.0.0.1:42415/hook', 'standard', '["sale.*"]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798763411000000, NULL, false, 3, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('public-key', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN32460A', 'http://127.0.0.1:42415/hook', 'standard-ed25519', '["sale.*"]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, 'whpk_rdKGoaa7RSZSuVCDRuT7UNK9J9Zcv8vdn3AG8Xqax9Q=', NULL, NULL, 1798763411000000, NULL, false, 4, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('forwarded', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN32460C', 'http://127.0.0.1:42415/hook', 'passthrough', '[]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798763411000000, NULL, false, 5, 1, NULL, NULL, true);
INSERT INTO zajil.endpoints VALUES ('own', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN32460E', 'http://127.0.0.1:42415/hook', 'standard', '["zajil.secret.*", "sale.audited"]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, '["sale.audited"]', 1798763411000000, NULL, false, 6, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('rolchat-automation', 'acme', 'pos_01MB7AEXHR8CFZNBJSSN32461W', 'http://127.0.0.1:42415/hook', 'rolchat-automation', '["order.*"]', false, NULL, NULL, false, NULL, NULL, NULL, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 12, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('telm', 'acme', 'pos_01MB7AEXHR8CFZNBJSSN32461Y', 'http://127.0.0.1:42415/hook', 'telm', '["order.*"]', false, NULL, NULL, true, NULL, NULL, 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 13, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('svix', 'acme', 'pos_01MB7AEXHR8CFZNBJSSN324620', 'http://127.0.0.1:42415/hook', 'svix', '["order.*"]', false, NULL, NULL, false, NULL, NULL, 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 14, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('standard', 'acme', 'pos_01MB7AEXHR8CFZNBJSSN32461R', 'http://127.0.0.1:42415/hook', 'standard', '["order.*"]', false, NULL, NULL, false, NULL, NULL, 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, 10, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('rolchat', 'acme', 'pos_01MB7AEXHR8CFZNBJSSN32461T', 'http://127.0.0.1:42415/hook', 'rolchat', '["order.*"]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', NULL, NULL, NULL, NULL, NULL, NULL, 1798763411000000, NULL, false, 11, 1, NULL, NULL, false);
INSERT INTO zajil.endpoints VALUES ('filtered', 'shop', 'pos_01MB7AEXHR8CFZNBJSSN324606', 'http://127.0.0.1:42415/hook', 'standard', '["sale.*"]', false, NULL, NULL, false, 1798763411000000, 'manual', 1798763411000000, 1798763411000000, NULL, 'http', '{"data":{"total":{"$gt":100}}}', NULL, 'large', NULL, NULL, NULL, 1798763411000000, NULL, false, 2, 1, NULL, NULL, false);
INSERT INTO zajil.event_keys VALUES ('shop', 'k:once', '\x01a2cea77638431ffaae59cd46221814', 'sale.made', 4, '\x00649ec688b39b4e211a235956d0c517', 1801355411000000);
INSERT INTO zajil.event_keys VALUES ('acme', 'k:order-17', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', 5, '\x6ae62bd2464b892038d7cad04fc7380c', NULL);
INSERT INTO zajil.event_labels VALUES ('shop', 't:customer-7', '\x01a2cea77638431ffaae59cd4622181a');
INSERT INTO zajil.event_labels VALUES ('shop', 'g:sa', '\x01a2cea77638431ffaae59cd4622181a');
INSERT INTO zajil.event_type_versions VALUES ('sale.audited', 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798763411000000);
INSERT INTO zajil.event_type_versions VALUES ('order.paid', 1, '{"type":"object"}', NULL, NULL, NULL, NULL, NULL, 1798763411000000);
INSERT INTO zajil.event_types VALUES ('sale.audited', 'pos_01MB7AEXHR8CFZNBJSSN324603', 'Checked.', 1798763411000000, NULL, 1798763411000000, NULL, true, NULL, NULL, NULL);
INSERT INTO zajil.event_types VALUES ('order.paid', 'pos_01MB7AEXHR8CFZNBJSSN32461Q', 'Paid.', 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.events_1798763411000_1798848000000 VALUES ('\x01a2cea77638431ffaae59cd46221883', 'shop', 'sale.made', 1798763411000000, 1798763411000000, 4, 14, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622181a', 'shop', 'sale.made', 1798763411000000, 1798763411000000, 4, 13, false, '"eu"', NULL, NULL, NULL, NULL, '["eu", "sa"]', '["customer-7"]', NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622181f', 'shop', 'sale.made', 1798763411000000, 1798763411000000, 4, 13, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798849811000000, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd46221825', 'shop', 'github.push', 1798763411000000, 1798763411000000, 1, 99, false, NULL, NULL, NULL, NULL, 'repository', NULL, NULL, NULL, 'req_01MB7AEXHR8CFZNBJSSN324614', NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622184a', 'acme', 'github.push', 1798763411000000, 1798763411000000, 0, 111, false, NULL, NULL, NULL, NULL, 'src_01MB7AEXHR8CFZNBJSSN324627', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622184d', 'acme', 'ping', 1798763411000000, 1798763411000000, 1, 26, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd46221852', 'acme', 'order.paid', 1798763411000000, 1798763411000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622185e', 'acme', 'order.paid', 1798763411000000, 1798763411000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd4622186c', 'acme', 'order.paid', 1798763411000000, 1798763411000000, 5, 16, false, NULL, '17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.events_kept VALUES ('\x01a2cea77638431ffaae59cd46221877', 'acme', 'order.paid', 1798763411000000, 1798763411000000, 5, 73, false, '-100123', '17', 'order-17', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true);
INSERT INTO zajil.installation VALUES (1, '\x015be3c93d647643cc507913633f6efc833ed756393323cc78e9f4d148791bf7d2af', '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 4414789185998928789, NULL, '{"e08f06da5d4e": 5766110098478363070}', '\x013ba0a7e7622e5002025413b2249958d0db6a0ac61f7537db2307e4a00cdd733e5224e4b791485d557f1ccf4b5a5bd1ef33792a4dbb327135d2793d4a10c8a1884028cefb74239d');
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
INSERT INTO zajil.kept_replies VALUES ('f112aa5c8a96aa1b7db67d517592e43c460532e56a94435621c4fd49d79ae0b1', NULL, 201, '\x0115c055409ab2559064abfec6fe8301aeb5c8b8645606941ff273e875dc431850025cc5d77d1fcc94243d4fa0224c870660fe0ac0b2c6e9e2a30e6e8747e440c04334d5f047aafa44a1fb98eb27d32b5a0a72c3eed8c4c67d051f5d4ef370ff55197c43369ac3d311f741fbcdc1520aefbb10bb525a66a1b176bf4f486f38ce642e8cc9816962e48284f2a53c9462a9fa51e15d89faaac30142688c0ce4dea8da503a7c7cb3691c0d8e26336a2d2aed8a3accebb4bfcc6f54ec718e327dc6e3aa7aed51ce8d2e299040d6ce04716f4acc84d98aa1ae9f5bbbc5ca273f6d897b3f9777a0b61a7c113a8a51f6dbb87351cd372414ccab04ecc5bdb0b413ed34041b2e00648fba8f569ec235cc5a988845caf6853924f705487df716cf6ceee1691e1d50b324af7b5740cb653531d42ecaa46687ec146fde952437091ac5fa8b779b4b57e15eb02a', '1aa2f058042149478db5169fa9b5f8499f1bc16e3df865a0a88368a8325c427d', 1798806611000000, NULL);
INSERT INTO zajil.notices VALUES ('ntc_01MB7AEXHR8CFZNBJSSN324624', 'acme', 'secret.revoked', '{"endpoint_id": "rolchat", "origin": "http://127.0.0.1:42415", "actor": "operator"}', 'ar', '["ops@example.com"]', 1798763411000000, 1798763411000000, 0, NULL, false);
INSERT INTO zajil.notices VALUES ('ntc_01MB7AEXHR8CFZNBJSSN32463Z', NULL, 'outbox.rejected', '{"count": "1", "reason": "account_id: There is no account ''nobody''. Check the id, or create the account."}', 'en', '[]', 1798763411000000, NULL, 0, NULL, false);
INSERT INTO zajil.notices VALUES ('ntc_01MB7AEXHR8CFZNBJSSN324641', 'shop', 'secret.revoked', '{"endpoint_id": "filtered", "origin": "http://127.0.0.1:42415", "actor": "operator"}', 'en', '[]', 1798763411000000, NULL, 0, NULL, false);
INSERT INTO zajil.originals VALUES ('req_01MB7AEXHR8CFZNBJSSN324614', 'shop', 'repository', 'github', 'POST', '{"accept": "*/*", "user-agent": "python-httpx/0.29.0", "x-github-event": "push", "x-github-delivery": "msg_1"}', '\x014ac1af2632b716caa702192c93e6a51d1b8250fbf13c41ec3d6303c61879e04508dcc6cdc806d2bb81658d6ec931659bfcbe37ae34ca695b67269f0401334163bd3d7f082a1ab834a9be82c0e8cd44a389d0f7b6084deaec816f085195066efa0431de0946bf0b6d3f0a2ac9f53332cb803e4e6d2a0d0ba56d2690ac3383f98aedf67daeaf47c89e3cf90910211e6080687a257a847b11ede0f5dd32e28337f4708bd2a774a160d9647cc91f49662dd8b401a7d4d9ecdb5ed758e11e2d81f326496b8cefb1fc910f986618914a3b49c548c265ca26b03f51a551e18d3763619682e79da2031c8b0f8eab85d664f42ea14397f595d71de0cca343d05b6f7ad6291b56236b1e90b2b774d7f33dac9a21a0373f75fcf79ac288cf45fa77', 23, '\x7b22726566223a2020202261732069742063616d65227d', NULL, NULL);
INSERT INTO zajil.outbox_rejected VALUES ('rej_01MB7AEXHR8CFZNBJSSN32463Y', 'nobody', 'order.paid', '{}', NULL, NULL, NULL, 'account_id: There is no account ''nobody''. Check the id, or create the account.', 1798763411000000, NULL, NULL, NULL, NULL);
INSERT INTO zajil.owed_deliveries VALUES ('shop', '\x01a2cea77638431ffaae59cd46221883', 'pos_01MB7AEXHR8CFZNBJSSN324606', 'pos_01MB7AEXHR8CFZNBJSSN324606 pos_01MB7AEXHR8CFZNBJSSN324608 pos_01MB7AEXHR8CFZNBJSSN32460A pos_01MB7AEXHR8CFZNBJSSN32460G');
INSERT INTO zajil.owed_events VALUES ('shop', 'owe_01MB7AEXHR8CFZNBJSSN324642', 'zajil.secret.revoked', '\x7b22656e64706f696e745f6964223a202266696c7465726564222c20226163746f72223a20226f70657261746f72227d', 1798763411000000);
INSERT INTO zajil.payloads_1798763411000_1798848000000 VALUES ('\x01a2cea77638431ffaae59cd46221883', '\x7b22746f74616c223a203330307d', NULL, false);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622181a', '\x7b22746f74616c223a3135307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622181f', '\x7b22746f74616c223a3230307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd46221825', '\x7b22736f757263655f6964223a227265706f7369746f7279222c2270726f7669646572223a22676974687562222c2270726f76696465725f74797065223a2270757368222c22726177223a7b22726566223a2020202261732069742063616d65227d7d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622184a', '\x7b22736f757263655f6964223a227372635f30314d423741455848523843465a4e424a53534e333234363237222c2270726f7669646572223a22676974687562222c2270726f76696465725f74797065223a2270757368222c22726177223a7b22726566223a20226d61696e227d7d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622184d', '\x7b22656e64706f696e745f6964223a227374616e64617264227d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd46221852', '\x7b22616e737765726564223a3230307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622185e', '\x7b22616e737765726564223a3430347d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd4622186c', '\x7b22616e737765726564223a3530307d', NULL, true);
INSERT INTO zajil.payloads_kept VALUES ('\x01a2cea77638431ffaae59cd46221877', '\x7b226964223a20393030373139393235343734303939333132332c2022746f74616c223a20312e31302c20226e6f7465223a2022d985d8b1d8add8a8d98bd8a7205c7564383364227d', NULL, true);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 7, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd4622181e', '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798849811000000, 1798849811000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 2, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221820', '\x01a2cea77638431ffaae59cd4622181f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798849811000000, 1798849811000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 3, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221821', '\x01a2cea77638431ffaae59cd4622181f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798849811000000, 1798849811000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 4, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221822', '\x01a2cea77638431ffaae59cd4622181f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798849811000000, 1798849811000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 7, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221823', '\x01a2cea77638431ffaae59cd4622181f', 'sale.made', NULL, NULL, NULL, NULL, 'scheduled', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763415690613, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 2, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622181b', '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763416432221, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 4, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622181d', '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763415686105, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 5, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd46221826', '\x01a2cea77638431ffaae59cd46221825', 'github.push', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763416280254, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 1, 3, 1, 1, NULL, NULL, 1, 29, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622181c', '\x01a2cea77638431ffaae59cd4622181a', 'sale.made', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763471000000, 1798763411000000, NULL, 1798763411000000, 1099512676353, NULL, NULL, NULL, 9, 13, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cea77638431ffaae59cd46221862', '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763415937809, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 14, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cea77638431ffaae59cd46221863', '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763416025568, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 10, 1, 1, NULL, NULL, NULL, NULL, NULL, 404, false, NULL, '\x01a2cea77638431ffaae59cd4622185f', '\x01a2cea77638431ffaae59cd4622185e', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, 1099513724929, NULL, NULL, NULL, 9, 13, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221870', '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', NULL, NULL, NULL, NULL, 'blocked', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763426000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 11, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622186e', '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763415005773, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 14, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd46221871', '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763438149766, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 12, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622186f', '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763416407058, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 10, 1, 1, NULL, NULL, NULL, NULL, NULL, 500, false, NULL, '\x01a2cea77638431ffaae59cd4622186d', '\x01a2cea77638431ffaae59cd4622186c', 'order.paid', 'http_status', NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, 1099514773505, NULL, NULL, NULL, 9, 13, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd4622187b', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', NULL, NULL, NULL, NULL, 'blocked', '17', NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 10, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221878', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 11, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd46221879', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 12, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd4622187a', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.queue VALUES (1798763411000000, 1798763411000000, NULL, 1798763411000000, NULL, NULL, NULL, NULL, 9, 14, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '\x01a2cea77638431ffaae59cd4622187c', '\x01a2cea77638431ffaae59cd46221877', 'order.paid', NULL, NULL, NULL, NULL, 'queued', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO zajil.renderings VALUES (1, NULL, '\x01a2cea77638431ffaae59cd4622181c', 'POST', '{}', '\x7b226368616e6365223a302e383832303233383630343231313033377d', NULL);
INSERT INTO zajil.request_templates VALUES (1798765200000000, 2, '\x9aa78b5f41a9', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1,",32]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 4, '\xe18e66499788', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1a,",64]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 10, '\x947fc7356263', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","base64","v1,",32],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 10, '\xbd786f4b6192', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["webhook-id","event_id","",0],["webhook-timestamp","number","",4],["webhook-signature","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 11, '\xe4c8caef8ca0', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","RolChat-Webhook/1.0",0],["X-RolChat-Event-Id","event_id","",0],["X-RolChat-Timestamp","number","",4],["X-RolChat-Signature","hex","sha256=",32],["X-RolChat-Nonce","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 12, '\xbe4a242cfebd', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","RolChat-Webhook/1.0",0],["X-RolChat-Delivery-Id","delivery_id","",0],["X-RolChat-Timestamp","number","",4],["X-RolChat-Signature-V2","hex","sha256=",32],["X-RolChat-Signature","hex","sha256=",32],["X-RolChat-Attempt","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 13, '\x3443974641e7', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["X-Telm-Delivery","delivery_id","",0],["X-Telm-Timestamp","number","",4],["X-Telm-Signature","hex","v1=",32],["X-Telm-Event","text","",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.request_templates VALUES (1798765200000000, 14, '\x52d0042aa4c8', '["POST","http://127.0.0.1:42415/hook",[["Content-Type","constant","application/json",0],["Accept","constant","*/*",0],["User-Agent","constant","Zajil/0.2.0",0],["svix-id","event_id","",0],["svix-timestamp","number","",4],["svix-signature","base64","v1,",32],["webhook-id","event_id","",0],["webhook-timestamp","copy","svix-timestamp",0],["webhook-signature","copy","svix-signature",0],["X-Token","constant","********",0],["Authorization","constant","********",0]]]');
INSERT INTO zajil.secrets VALUES ('transformed', 1, '\x01caa61fac09e7debdaa74344cd44c5be2a587f5a36b4f328e4d8b0d1a5d81bbd613fd59b52ea9fcee8baa36760e2ddeb27c7a709f724049f4f6ef1723ec561524e02dde1419da921c78c647e97df2', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('public-key', 1, '\x01091bb21a6ab000f949d36ac169fe2fecde532ce2dda7c371259b8d0676c1ba1da46885b8b91d31e0a4daaf46a2f2722979a7cc9fc4b81118c1f8b944d31f86338721da44092fac889d5cb2438e', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('forwarded', 1, '\x014fb769c90a6a24ce20230c669046b0d2592414afa6bdb2438d067fde2a5d18010b0a7dfd1ef2c053ce6a6d46c6f6216d5a0c7035806d197e63f1931a3f5f6d5296212473aabf93ddc744660a6270', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('own', 1, '\x01262a49803fd0913a57ec504dfd9e24c4bb3cc80f2aeb0391e93c0a8014b11fc7542f88cd6f51d22022446c6bdf2c31e05a1c34f53fcc04049496aa026c90b0a43c0d99835a647992821d58b27fb0', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('polled', 1, '\x01b7193834abb0d8503343270a7068046d418dfb1723f546505ea3c6b0fdaae54715233f9c538b3c8659851de6eb1a7558db21b9ffc388d1503c518d6615ec3974a78a15e3a10557f4df52bf7033b0', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('sealed', 1, '\x017157f0845db1b037d2f4e48f026751c7cb240afbac555ca8a8a1840382cb89e59ba7a2bce874c06414f8ea89522adc5494a3ec6498b6fa967ed57e945239429cfe08ba8a74b78d058b86bb4528fc', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('telm', 1, '\x01aa8a8cf90cac46eb754da416979d8ee01e343f1793b0908b0e85ba1344966476a8d9d63e3f35435701ce550813347754721bbd0f0f2f8e5f58acc3df295cff824552335809ad6afa1f6840427aaa3ed2ba468c17f884901b68c6a5681ab491d12c58', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('svix', 1, '\x0187fb04f9f5ef714781256e28ec72fdee46543a112bcf7dbbbabac911cea4be8bd9d2a72e906a1d1cac8cc31f93400c4ea43b1ecec4a8f31add939a2f642ae927282336c31d4c805fd75d1dab9218', NULL, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('rolchat', 2, '\x015329fa4e47d9d1833d026d3dd43464dd43d3afcee927560e99d5a8f95ce64e2b461c34ff4fa1c0192636420bd87bbd9f65d992e8aee625c37f7568057af531eae4bbdd6d4a477bbdfcd976bcbe0e7284b10223fb83bb680ee951aa3f5ad5e28a48c278a7541f2333d5da333c06ef0eecb8df', NULL, NULL, '\x01d5dd00ef1b4b02a8cb52cd7282943933c50a2675da3a4299d9e7669665b79af0d1b3422a18330e4d6b926af1');
INSERT INTO zajil.secrets VALUES ('standard', 1, '\x01ea5937a79462fb7810daea47a2be69e76b506aa19ef5e3cd2d0c7a8034311c92a914d129e306ebc598caa83a17347a32f8f941dc20570c941177cd56a2f364ef55d9709cd462621316b771119b8e', 1798849811000000, NULL, NULL);
INSERT INTO zajil.secrets VALUES ('standard', 2, '\x01fdc484ea17ed5ce6557c67bcec8673c8c132ac968e7a0fee7d0beb48f2a82b9a80fa0282cdc0a72e2cf8af3b550bf5268b41c28da6dbf9f3a4a6ee368fbbb250e703bcb6aa6a7a44fe621c21ba5f', NULL, NULL, '\x015dff0b49cdf884e28dc044934774ff6cd6818434e122344d9e1bdc6710101236ffb801374a06aae9ff8f0e17');
INSERT INTO zajil.secrets VALUES ('filtered', 2, '\x01fa00ec78a6583a62bc7570486cd79d71eb3a97e65d1585f52e4fee686e2d7a97530505b5c2becb3f59097368cd486078fec5d674f18177a4fc48ea476b250cd0173605b3ece5fc7c978eb496dc01', NULL, NULL, '\x01685c5ef3a98ea5d1d05cef7f812c112e6eeda887633af1f809817701ca1bb8a83b58921868f7af616def0d6a');
INSERT INTO zajil.seen VALUES ('shop', '01614c69f9b9f29b40e09eaf5cacdf52', 1799454611000000);
INSERT INTO zajil.seen VALUES ('acme', '3a59da058dc9ab9d9eb4bbe930363217', 1799454611000000);
INSERT INTO zajil.sessions VALUES ('56f0030daabec8f1216f11e791df98969e64081a22e4312ed5eed83f5182084a', true, '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 'link_01MB7AEXHR8CFZNBJSSN32461G', 'admin', 'shop', NULL, 1798767011000000, NULL, 'support', NULL, 'ar', 3600, NULL, NULL, NULL);
INSERT INTO zajil.sessions VALUES ('2e6dd58b5af33a246bde04b62c74cdc4bc8a9ce299c57d26e177b2d054f8e637', true, '1957482701f64f83b8e6f48823ccfb68108afa5e80908d8c8c6543aed0c4838d', 'link_01MB7AEXHR8CFZNBJSSN32462B', 'viewer', 'acme', NULL, 1798767011000000, NULL, NULL, NULL, NULL, 43200, NULL, NULL, NULL);
INSERT INTO zajil.source_credentials VALUES ('repository', 1, 'shop', '\x016b1a10c83fa0fd66a24ca2dd3e82f5a8ad00b0799eb987bfc6c87ed055fcf075cdfc716ac629e304c1d372bc5d36e6a7a5552735aaf66e7d60bcbdddfda7d25a59802b881a5ec67288577424c470bcc3c7f23bcf0ac3efb6', NULL, NULL, NULL);
INSERT INTO zajil.source_credentials VALUES ('src_01MB7AEXHR8CFZNBJSSN324627', 1, 'acme', '\x01ab4f527279ea0fddec36bf5bd7ea2a6cc6b35280d6c6333bed8140475b1cb17bcd90f20c164a9a50bb739534887ff7fdafa5468682e619eeebb423d35a116b1a34dee2639255cec85665a77ba30dc09ce05ef6765dc6583b', NULL, NULL, NULL);
INSERT INTO zajil.source_requests VALUES ('req_01MB7AEXHR8CFZNBJSSN324614', 'shop', 'repository', 1798763411000000, 'POST', '127.0.0.1', 200, 'accepted', NULL, NULL, 1, 0, '["evt_01MB7AEXHR8CFZNBJSSN324615"]');
INSERT INTO zajil.source_requests VALUES ('req_01MB7AEXHR8CFZNBJSSN324629', 'acme', 'src_01MB7AEXHR8CFZNBJSSN324627', 1798763411000000, 'POST', '127.0.0.1', 200, 'accepted', NULL, NULL, 1, 0, '["evt_01MB7AEXHR8CFZNBJSSN32462A"]');
INSERT INTO zajil.sources VALUES ('repository', 'shop', 'github', '[]', false, 1798763411000000, 'Repository', NULL, 'src_01MB7AEXHR8CFZNBJSSN324604', false, NULL, 1798763411000000);
INSERT INTO zajil.sources VALUES ('src_01MB7AEXHR8CFZNBJSSN324627', 'acme', 'github', '[]', false, 1798763411000000, NULL, NULL, 'src_01MB7AEXHR8CFZNBJSSN324627', false, NULL, 1798763411000000);
INSERT INTO zajil.usage VALUES ('acme', 29979390, 9, 'github.push', false, 1, 0, 0, 0, 0, 111);
INSERT INTO zajil.usage VALUES ('acme', 29979390, 9, 'ping', false, 1, 1, 1, 1, 0, 26);
INSERT INTO zajil.usage VALUES ('acme', 29979390, 9, 'order.paid', false, 4, 20, 14, 5, 2, 121);
INSERT INTO zajil.usage VALUES ('shop', 29979390, 1, 'sale.made', false, 3, 12, 3, 0, 0, 39);
INSERT INTO zajil.usage VALUES ('shop', 29979390, 1, 'github.push', false, 1, 1, 1, 0, 0, 99);
INSERT INTO zajil.usage_entries VALUES (19, '\x8194ce01c972fea473686f70a973616c652e6d616465009601000000000e');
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
ALTER TABLE ONLY zajil.deliveries_1798763411000_1798848000000
    ADD CONSTRAINT deliveries_1798763411000_1798848000000_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY zajil.events_1798763411000_1798848000000
    ADD CONSTRAINT events_1798763411000_1798848000000_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY zajil.payloads_1798763411000_1798848000000
    ADD CONSTRAINT payloads_1798763411000_1798848000000_pkey PRIMARY KEY (event_id);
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
CREATE INDEX deliveries_1798763411000_1798848000000_batch_id_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (batch_id) WHERE (batch_id IS NOT NULL);
CREATE INDEX deliveries_by_event ON ONLY zajil.deliveries USING btree (event_id);
CREATE INDEX deliveries_recent_event_id_idx ON ONLY zajil.deliveries_recent USING btree (event_id);
CREATE INDEX deliveries_1798763411000_1798848000000_event_id_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (event_id);
CREATE INDEX deliveries_dead ON ONLY zajil.deliveries USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_recent_finished_at_idx ON ONLY zajil.deliveries_recent USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_1798763411000_1798848000000_finished_at_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (finished_at) WHERE (outcome = 0);
CREATE INDEX deliveries_tests ON ONLY zajil.deliveries USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_recent_account_key_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_1798763411000_179884800000_account_key_id_second_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (account_key, id_second) WHERE test;
CREATE INDEX deliveries_late ON ONLY zajil.deliveries USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_recent_endpoint_key_attempt_id_idx ON ONLY zajil.deliveries_recent USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_1798763411000_1798848000_endpoint_key_attempt_id_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (endpoint_key, attempt_id) WHERE late;
CREATE INDEX deliveries_by_cause ON ONLY zajil.deliveries USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_recent_account_key_cause_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798763411000_179884_account_key_cause_id_second_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (account_key, cause, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_by_account ON ONLY zajil.deliveries USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_recent_account_key_outcome_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_1798763411000_1798_account_key_outcome_id_second_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (account_key, outcome, id_second);
CREATE INDEX deliveries_by_failure_code ON ONLY zajil.deliveries USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_recent_account_key_status_code_id_second_idx ON ONLY zajil.deliveries_recent USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_1798763411000_1798_account_key_status_code_id_se_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (account_key, status_code, id_second) WHERE (cause IS NOT NULL);
CREATE INDEX deliveries_by_endpoint ON ONLY zajil.deliveries USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_recent_endpoint_key_outcome_id_second_idx ON ONLY zajil.deliveries_recent USING btree (endpoint_key, outcome, id_second);
CREATE INDEX deliveries_1798763411000_1798_endpoint_key_outcome_id_secon_idx ON zajil.deliveries_1798763411000_1798848000000 USING btree (endpoint_key, outcome, id_second);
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
CREATE INDEX events_1798763411000_1798848000000_account_id_group_json_id_idx ON zajil.events_1798763411000_1798848000000 USING btree (account_id, group_json, id) WHERE (group_json IS NOT NULL);
CREATE INDEX events_by_account ON ONLY zajil.events USING btree (account_id, id);
CREATE INDEX events_recent_account_id_id_idx ON ONLY zajil.events_recent USING btree (account_id, id);
CREATE INDEX events_1798763411000_1798848000000_account_id_id_idx ON zajil.events_1798763411000_1798848000000 USING btree (account_id, id);
CREATE INDEX events_by_source ON ONLY zajil.events USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_recent_account_id_source_id_id_idx ON ONLY zajil.events_recent USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_1798763411000_1798848000000_account_id_source_id_id_idx ON zajil.events_1798763411000_1798848000000 USING btree (account_id, source_id, id) WHERE (source_id IS NOT NULL);
CREATE INDEX events_by_type ON ONLY zajil.events USING btree (account_id, type, id);
CREATE INDEX events_recent_account_id_type_id_idx ON ONLY zajil.events_recent USING btree (account_id, type, id);
CREATE INDEX events_1798763411000_1798848000000_account_id_type_id_idx ON zajil.events_1798763411000_1798848000000 USING btree (account_id, type, id);
CREATE INDEX events_by_original ON ONLY zajil.events USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_recent_original_id_idx ON ONLY zajil.events_recent USING btree (original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX events_1798763411000_1798848000000_original_id_idx ON zajil.events_1798763411000_1798848000000 USING btree (original_id) WHERE (original_id IS NOT NULL);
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
ALTER INDEX zajil.deliveries_recent_batch_id_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798848000000_batch_id_idx;
ALTER INDEX zajil.deliveries_recent_event_id_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798848000000_event_id_idx;
ALTER INDEX zajil.deliveries_recent_finished_at_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798848000000_finished_at_idx;
ALTER INDEX zajil.deliveries_recent_account_key_id_second_idx ATTACH PARTITION zajil.deliveries_1798763411000_179884800000_account_key_id_second_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_attempt_id_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798848000_endpoint_key_attempt_id_idx;
ALTER INDEX zajil.deliveries_recent_account_key_cause_id_second_idx ATTACH PARTITION zajil.deliveries_1798763411000_179884_account_key_cause_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798_account_key_outcome_id_second_idx;
ALTER INDEX zajil.deliveries_recent_account_key_status_code_id_second_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798_account_key_status_code_id_se_idx;
ALTER INDEX zajil.deliveries_recent_endpoint_key_outcome_id_second_idx ATTACH PARTITION zajil.deliveries_1798763411000_1798_endpoint_key_outcome_id_secon_idx;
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
ALTER INDEX zajil.events_recent_account_id_group_json_id_idx ATTACH PARTITION zajil.events_1798763411000_1798848000000_account_id_group_json_id_idx;
ALTER INDEX zajil.events_recent_account_id_id_idx ATTACH PARTITION zajil.events_1798763411000_1798848000000_account_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_source_id_id_idx ATTACH PARTITION zajil.events_1798763411000_1798848000000_account_id_source_id_id_idx;
ALTER INDEX zajil.events_recent_account_id_type_id_idx ATTACH PARTITION zajil.events_1798763411000_1798848000000_account_id_type_id_idx;
ALTER INDEX zajil.events_recent_original_id_idx ATTACH PARTITION zajil.events_1798763411000_1798848000000_original_id_idx;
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

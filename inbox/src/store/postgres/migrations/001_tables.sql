-- Times are microseconds since the Unix epoch. Text compares byte for byte.

-- What came. It is apart from its state, so that working an event neither writes its body again nor
-- touches the index of identities, whose order is random.
CREATE TABLE hookonce.events (
    seq            bigint PRIMARY KEY,
    received_at    bigint NOT NULL,
    size           bigint NOT NULL,
    sender_attempt bigint,
    source         text COLLATE "C" NOT NULL,
    environment    text COLLATE "C" NOT NULL,
    id             text COLLATE "C" NOT NULL,
    type           text COLLATE "C" NOT NULL,  -- empty for none
    copy           bytea NOT NULL,  -- empty, but in the quarantine the digest: one id may have several bodies there
    digest         bytea NOT NULL,
    window_key     text COLLATE "C",  -- source, environment and key, until a later event takes them over
    headers        text,  -- these three are null once erased
    context        text,
    body           bytea
);
CREATE UNIQUE INDEX events_identity ON hookonce.events (id, source, environment, copy);
CREATE UNIQUE INDEX events_window ON hookonce.events (window_key) WHERE window_key IS NOT NULL;

-- The default compression would take most of the time that accepting a large body does.
BEGIN
    EXECUTE 'ALTER TABLE hookonce.events ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    NULL;
END;

CREATE SEQUENCE hookonce.events_seq OWNED BY hookonce.events.seq;
-- So that rights on the tables are enough.
GRANT USAGE ON SEQUENCE hookonce.events_seq TO PUBLIC;

-- One row an event. It is vacuumed by the number of dead rows, not by their share, which shrinks as done ones pile up.
CREATE TABLE hookonce.states (
    seq          bigint PRIMARY KEY,
    received_at  bigint NOT NULL,
    size         bigint NOT NULL,
    token        bigint,  -- of the claim, while running
    leased_until bigint,  -- while running
    due_at       bigint,  -- while waiting
    deferred_at  bigint,  -- when its handler began to defer it
    finished_at  bigint,
    attempts     integer NOT NULL DEFAULT 0,
    lost         integer NOT NULL DEFAULT 0,  -- leases that ran out in a row
    stage        integer NOT NULL,  -- 0 ready, 1 waiting, 2 running, 3 done, 4 done and erased, 5 dead, 6 quarantined
    source       text COLLATE "C" NOT NULL,
    environment  text COLLATE "C" NOT NULL,
    type         text COLLATE "C" NOT NULL,
    last_error   text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000, vacuum_index_cleanup = on);
CREATE INDEX states_queue ON hookonce.states (stage, source, type, environment, received_at, seq);
CREATE INDEX states_due ON hookonce.states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX states_leased ON hookonce.states (leased_until) WHERE leased_until IS NOT NULL;

CREATE TABLE hookonce.holds (
    source      text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,  -- empty for all
    PRIMARY KEY (source, environment)
);

CREATE TABLE hookonce.totals (
    source      text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    reason      text COLLATE "C" NOT NULL,
    count       bigint NOT NULL,
    last_at     bigint NOT NULL,
    horizon     bigint,  -- the sender's retry and resend period, if its profile knows it
    PRIMARY KEY (source, environment, kind, reason)
);

CREATE TABLE hookonce.activity (
    minute bigint NOT NULL,
    source text COLLATE "C" NOT NULL,
    kind   text COLLATE "C" NOT NULL,
    count  bigint NOT NULL,
    PRIMARY KEY (minute, source, kind)
);

-- Times are microseconds since the Unix epoch.

CREATE TABLE format (
    version     INTEGER NOT NULL,
    usable_from INTEGER NOT NULL  -- the oldest format whose code can still use this file
) STRICT;
INSERT INTO format VALUES (1, 1);

CREATE TABLE events (
    seq         INTEGER PRIMARY KEY,
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    id          TEXT NOT NULL,
    copy        BLOB NOT NULL,     -- empty, but in the quarantine the digest: one id may have several bodies there
    type        TEXT NOT NULL,     -- empty for none
    stage       INTEGER NOT NULL,  -- 0 ready, 1 waiting, 2 running, 3 done, 4 done and erased, 5 dead, 6 quarantined
    received_at INTEGER NOT NULL,
    digest      BLOB NOT NULL,
    size        INTEGER NOT NULL,
    window_key  TEXT,              -- what it is deduplicated on, until a later event takes the key over
    attempts    INTEGER NOT NULL DEFAULT 0,
    lost        INTEGER NOT NULL DEFAULT 0,  -- leases that ran out in a row
    token       INTEGER,           -- of the claim, while running
    due_at      INTEGER,           -- the end of the wait or of the lease
    deferred_at INTEGER,           -- when its handler began to defer it
    finished_at INTEGER,
    last_error  TEXT
) STRICT;
CREATE UNIQUE INDEX events_identity ON events (id, source, environment, copy);
CREATE UNIQUE INDEX events_window ON events (window_key, source, environment) WHERE window_key IS NOT NULL;
CREATE INDEX events_queue ON events (stage, source, environment, type, received_at);
CREATE INDEX events_due ON events (stage, due_at) WHERE due_at IS NOT NULL;

-- Apart from its event, so that a change of stage does not write the body again.
CREATE TABLE payloads (
    seq            INTEGER PRIMARY KEY,
    headers        TEXT NOT NULL,
    context        TEXT NOT NULL,
    sender_attempt INTEGER,
    body           BLOB NOT NULL
) STRICT;

-- One row for each range of events_queue that is not empty, written in the same commit as its events.
CREATE TABLE queues (
    stage       INTEGER NOT NULL,
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    type        TEXT NOT NULL,
    count       INTEGER NOT NULL,
    PRIMARY KEY (stage, source, environment, type)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER events_added AFTER INSERT ON events BEGIN
    INSERT INTO queues VALUES (new.stage, new.source, new.environment, new.type, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER events_moved AFTER UPDATE OF stage ON events BEGIN
    INSERT INTO queues VALUES (new.stage, new.source, new.environment, new.type, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
    UPDATE queues SET count = count - 1
    WHERE (stage, source, environment, type) = (old.stage, old.source, old.environment, old.type);
END;
CREATE TRIGGER events_removed AFTER DELETE ON events BEGIN
    DELETE FROM payloads WHERE seq = old.seq;
    UPDATE queues SET count = count - 1
    WHERE (stage, source, environment, type) = (old.stage, old.source, old.environment, old.type);
END;
CREATE TRIGGER queues_emptied AFTER UPDATE ON queues WHEN new.count = 0 BEGIN
    DELETE FROM queues
    WHERE (stage, source, environment, type) = (new.stage, new.source, new.environment, new.type);
END;

CREATE TABLE holds (
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,  -- empty for all
    PRIMARY KEY (source, environment)
) STRICT, WITHOUT ROWID;

CREATE TABLE totals (
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind        TEXT NOT NULL,
    reason      TEXT NOT NULL,
    count       INTEGER NOT NULL,
    last_at     INTEGER NOT NULL,
    horizon     INTEGER,  -- the sender's retry and resend period, if its profile knows it
    PRIMARY KEY (source, environment, kind, reason)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity (
    minute INTEGER NOT NULL,
    source TEXT NOT NULL,
    kind   TEXT NOT NULL,
    count  INTEGER NOT NULL,
    PRIMARY KEY (minute, source, kind)
) STRICT, WITHOUT ROWID;

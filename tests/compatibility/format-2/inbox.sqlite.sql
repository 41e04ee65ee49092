PRAGMA application_id = 1751871281;
BEGIN TRANSACTION;
CREATE TABLE activity (
    minute INTEGER NOT NULL,
    source TEXT NOT NULL,
    kind   TEXT NOT NULL,
    count  INTEGER NOT NULL,
    PRIMARY KEY (minute, source, kind)
) STRICT, WITHOUT ROWID;
INSERT INTO "activity" VALUES(1798624620000000,'algebraix','accepted',1);
INSERT INTO "activity" VALUES(1798624620000000,'alkax','accepted',8);
INSERT INTO "activity" VALUES(1798624620000000,'alkax','conflict',1);
INSERT INTO "activity" VALUES(1798624620000000,'alkax','rejected',2);
INSERT INTO "activity" VALUES(1798624620000000,'github','accepted',1);
INSERT INTO "activity" VALUES(1798624620000000,'lemon-squeezy','accepted',1);
CREATE TABLE attempts (
    seq        INTEGER NOT NULL,
    place      INTEGER NOT NULL,  -- counts the event's rows, from 1
    attempt    INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration   INTEGER NOT NULL,
    worker     TEXT,
    outcome    TEXT NOT NULL,
    error      TEXT,
    message    TEXT,  -- it may quote the payload, and goes with it
    PRIMARY KEY (seq, place)
) STRICT;
INSERT INTO "attempts" VALUES(2,1,1,1767225600999743,257,'vm:12723','failed','RuntimeError
  at handle (make_fixtures.py:25)',NULL);
INSERT INTO "attempts" VALUES(3,1,1,1767225600999894,106,'vm:12723','deferred',NULL,NULL);
INSERT INTO "attempts" VALUES(7,1,1,1767225600999899,101,'vm:12723','discarded',NULL,'no such order');
CREATE TABLE copied_events (
    origin     INTEGER NOT NULL,
    origin_seq INTEGER NOT NULL,
    own_seq    INTEGER NOT NULL,
    identity   INTEGER NOT NULL,  -- these two are hashes
    state      INTEGER NOT NULL,
    PRIMARY KEY (origin, origin_seq)
) STRICT, WITHOUT ROWID;
CREATE TABLE copied_rows (
    origin INTEGER NOT NULL,
    key    INTEGER NOT NULL,  -- a hash of the table's name and the row's key
    state  INTEGER NOT NULL,  -- its count, or else its hash
    PRIMARY KEY (origin, key)
) STRICT, WITHOUT ROWID;
CREATE TABLE copies (
    origin   INTEGER PRIMARY KEY,
    is_moved INTEGER NOT NULL  -- this inbox has taken the handlers over
) STRICT;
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
, fingerprint BLOB, woken_for INTEGER, claimed_by INTEGER, unstarted INTEGER, gate INTEGER, moved_at INTEGER, subject TEXT, version REAL, subject_key BLOB, early_key BLOB, position BLOB, succeeded INTEGER, superseded_by TEXT, awaits BLOB, replays INTEGER, changed_at INTEGER) STRICT;
INSERT INTO "events" VALUES(1,'alkax','live','Prêt ✓',X'','ready',0,1767225600000000,X'CC16660314DC7B548587BC098BA23EAB363B0AD04BF7821D6A653B7499155194',74,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(2,'alkax','live','waiting',X'','waiting',1,1767225600000000,X'F492FB672F6AB1C9193EDBF8ADE69869DACE08E68F0BEACD688A50C607DB2A9E',76,NULL,1,0,NULL,1767225647773952,NULL,NULL,'RuntimeError
  at handle (make_fixtures.py:25)',NULL,NULL,3230406767773653813,0,NULL,1798624673446631,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,'alkax','live','deferred',X'','deferred',1,1767225600000000,X'2075D7A5832B71A1EC9C36DCF1B1D4E3A0D985ABC0DBAEDDD99DEBE0A13AD027',79,NULL,0,0,NULL,1767225661000000,1767225601000000,NULL,NULL,NULL,NULL,3230406768904350937,0,NULL,1798624673450312,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(4,'alkax','live','running',X'','running',2,1767225600000000,X'E7AF217194AF06668A3225874FCDFF77FD1968578998868D238F922689758DB7',76,NULL,1,0,-2640314603397741306,1798624674852951,NULL,NULL,NULL,NULL,NULL,-2640314603397741306,0,NULL,1798624673852951,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(5,'alkax','live','done',X'','done',3,1767225600000000,X'9C45030BB7F96D0D1DE66C9439C37A74E18D7008AE15782C21853832C89DF361',67,NULL,1,0,NULL,NULL,NULL,1767225601000000,NULL,NULL,NULL,3230406771325576277,0,NULL,1798624673454650,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(6,'alkax','live','erased',X'','erased',4,1767225600000000,X'2303BDAB7125B739F7CA600D85D5770D8EBCD6716ABE5C5895159A7DB63FFE4E',73,NULL,1,0,NULL,NULL,NULL,1767225601000000,NULL,NULL,NULL,3230406769282785635,0,NULL,1798624673456086,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(7,'alkax','live','dead',X'','dead',5,1767225600000000,X'9A220936C5C45C73BE2F712BE1CF9A5521CB89FF8F921E0433D820BAB424AACE',67,NULL,1,0,NULL,NULL,NULL,1767225601000000,'discarded: no such order',NULL,NULL,3230406768596995784,0,NULL,1798624673456086,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(8,'alkax','live','done',X'1281D05BC9C5E2C8022A0EDAA266E6B8B8ED7E482F838B5BD176446C2C45D44F','conflict',6,1767225600000000,X'1281D05BC9C5E2C8022A0EDAA266E6B8B8ED7E482F838B5BD176446C2C45D44F',75,NULL,0,0,NULL,NULL,NULL,NULL,'conflict',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(9,'alkax','live','',X'4C736B550F2CA09CC6DB38FD3802026C8263F62414510DF2680DCCD79337EE9B','',6,1767225600000000,X'4C736B550F2CA09CC6DB38FD3802026C8263F62414510DF2680DCCD79337EE9B',71,NULL,0,0,NULL,NULL,NULL,NULL,'missing_id',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(10,'alkax','held','paused',X'','paused',0,1767225600000000,X'E15649B977C625020FE0A21399BC291BBCE752556ADE570329A4038C4DC42636',73,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(11,'lemon-squeezy','live','4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a~6ce1d38afa4eecfc5437041fcb7768ee',X'','windowed',0,1767225600000000,X'4BDDA6E8F8EF91F386A9373635E5D29739CB8483E4EDD43DEE872F3F477BD37A',79,'4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a',0,0,NULL,NULL,NULL,NULL,NULL,X'0C0CE1F3965538D4CEEA0A7838536E77A0680000000000000000000000000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(12,'github','live','binary',X'','binary',0,1767225600000000,X'E9489F37FB3051E9EFA1DC916004D7274E7B63975E3209708947267F2393A9BE',4,NULL,0,0,NULL,NULL,NULL,NULL,NULL,X'ED5E5C40996BA1D8647D448CFA64FA83685EE9489F37FB3051E9EFA1DC916004',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(13,'algebraix','live','third',X'','',0,1767225600000000,X'AB96F1FEA467880DC3D4D5E27017AA047AB432007882EA27520737E9A689CB17',70,NULL,0,0,NULL,NULL,NULL,NULL,NULL,X'10ABC244AF5570F5A1810B7AF78CAF4BC70AAB96F1FEA467880DC3D4D5E27017',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE format (
    version     INTEGER NOT NULL,
    usable_from INTEGER NOT NULL  -- the oldest format whose code can still use this file
) STRICT;
INSERT INTO "format" VALUES(2,1);
CREATE TABLE gates (
    gate     INTEGER PRIMARY KEY,
    opens_at INTEGER NOT NULL
) STRICT;
CREATE TABLE handlers (
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,     -- empty for all
    type        TEXT NOT NULL,     -- as it was registered; empty for all
    has_parts   INTEGER NOT NULL,  -- by the handler's own profile
    seen_at     INTEGER NOT NULL,
    PRIMARY KEY (source, environment, type, has_parts)
) STRICT, WITHOUT ROWID;
INSERT INTO "handlers" VALUES('alkax','','dead',0,1798624673445525);
INSERT INTO "handlers" VALUES('alkax','','deferred',0,1798624673445525);
INSERT INTO "handlers" VALUES('alkax','','done',0,1798624673445525);
INSERT INTO "handlers" VALUES('alkax','','erased',0,1798624673445525);
INSERT INTO "handlers" VALUES('alkax','','running',0,1798624673851610);
INSERT INTO "handlers" VALUES('alkax','','waiting',0,1798624673445525);
CREATE TABLE holds (
    source      TEXT NOT NULL,
    environment TEXT NOT NULL, by_copy INTEGER,  -- empty for all
    PRIMARY KEY (source, environment)
) STRICT, WITHOUT ROWID;
INSERT INTO "holds" VALUES('alkax','held',NULL);
CREATE TABLE inbox (number INTEGER PRIMARY KEY) STRICT;
INSERT INTO "inbox" VALUES(2617608572599938979);
CREATE TABLE payloads (
    seq            INTEGER PRIMARY KEY,
    headers        TEXT NOT NULL,
    context        TEXT NOT NULL,
    sender_attempt INTEGER,
    body           BLOB NOT NULL
) STRICT;
INSERT INTO "payloads" VALUES(1,'[]','{"order":"é 1"}',NULL,X'7B226576656E744964223A20225072C3AA7420E29C93222C202274797065223A20227265616479222C20226D657461223A207B226576656E745F6E616D65223A20227265616479227D7D');
INSERT INTO "payloads" VALUES(2,'[]','{}',NULL,X'7B226576656E744964223A202277616974696E67222C202274797065223A202277616974696E67222C20226D657461223A207B226576656E745F6E616D65223A202277616974696E67227D7D');
INSERT INTO "payloads" VALUES(3,'[]','{}',NULL,X'7B226576656E744964223A20226465666572726564222C202274797065223A20226465666572726564222C20226D657461223A207B226576656E745F6E616D65223A20226465666572726564227D7D');
INSERT INTO "payloads" VALUES(4,'[]','{}',NULL,X'7B226576656E744964223A202272756E6E696E67222C202274797065223A202272756E6E696E67222C20226D657461223A207B226576656E745F6E616D65223A202272756E6E696E67227D7D');
INSERT INTO "payloads" VALUES(5,'[]','{}',NULL,X'7B226576656E744964223A2022646F6E65222C202274797065223A2022646F6E65222C20226D657461223A207B226576656E745F6E616D65223A2022646F6E65227D7D');
INSERT INTO "payloads" VALUES(7,'[]','{}',NULL,X'7B226576656E744964223A202264656164222C202274797065223A202264656164222C20226D657461223A207B226576656E745F6E616D65223A202264656164227D7D');
INSERT INTO "payloads" VALUES(8,'[]','{}',NULL,X'7B226576656E744964223A2022646F6E65222C202274797065223A2022636F6E666C696374222C20226D657461223A207B226576656E745F6E616D65223A2022636F6E666C696374227D7D');
INSERT INTO "payloads" VALUES(9,'[]','{}',NULL,X'7B226576656E744964223A2022222C202274797065223A20226E616D656C657373222C20226D657461223A207B226576656E745F6E616D65223A20226E616D656C657373227D7D');
INSERT INTO "payloads" VALUES(10,'[]','{}',NULL,X'7B226576656E744964223A2022706175736564222C202274797065223A2022706175736564222C20226D657461223A207B226576656E745F6E616D65223A2022706175736564227D7D');
INSERT INTO "payloads" VALUES(11,'[]','{}',NULL,X'7B226576656E744964223A202277696E646F776564222C202274797065223A202277696E646F776564222C20226D657461223A207B226576656E745F6E616D65223A202277696E646F776564227D7D');
INSERT INTO "payloads" VALUES(12,'[["x-github-event","binary"],["content-type","text/plain"]]','{}',NULL,X'00FF0D0A');
INSERT INTO "payloads" VALUES(13,'[]','{}',3,X'7B226576656E744964223A20227468697264222C202274797065223A20227468697264222C20226D657461223A207B226576656E745F6E616D65223A20227468697264227D7D');
CREATE TABLE queues (
    stage       INTEGER NOT NULL,
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    type        TEXT NOT NULL,
    count       INTEGER NOT NULL,
    PRIMARY KEY (stage, source, environment, type)
) STRICT, WITHOUT ROWID;
INSERT INTO "queues" VALUES(0,'algebraix','live','',1);
INSERT INTO "queues" VALUES(0,'alkax','held','paused',1);
INSERT INTO "queues" VALUES(0,'alkax','live','ready',1);
INSERT INTO "queues" VALUES(0,'github','live','binary',1);
INSERT INTO "queues" VALUES(0,'lemon-squeezy','live','windowed',1);
INSERT INTO "queues" VALUES(1,'alkax','live','deferred',1);
INSERT INTO "queues" VALUES(1,'alkax','live','waiting',1);
INSERT INTO "queues" VALUES(2,'alkax','live','running',1);
INSERT INTO "queues" VALUES(3,'alkax','live','done',1);
INSERT INTO "queues" VALUES(4,'alkax','live','erased',1);
INSERT INTO "queues" VALUES(5,'alkax','live','dead',1);
INSERT INTO "queues" VALUES(6,'alkax','live','',1);
INSERT INTO "queues" VALUES(6,'alkax','live','conflict',1);
CREATE TABLE shared_parts (
    key     TEXT PRIMARY KEY,
    uses    INTEGER NOT NULL,
    headers TEXT NOT NULL,
    context TEXT NOT NULL
) STRICT;
CREATE TABLE signatures (
    signed      TEXT NOT NULL,  -- the hash of what was signed
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    content     TEXT NOT NULL,  -- the hash of the body that came with it
    event_key   TEXT NOT NULL,
    used_at     INTEGER NOT NULL,
    expires_at  INTEGER,
    PRIMARY KEY (signed, source, environment)
) STRICT, WITHOUT ROWID;
CREATE TABLE totals (
    source      TEXT NOT NULL,
    environment TEXT NOT NULL,
    kind        TEXT NOT NULL,
    reason      TEXT NOT NULL,
    count       INTEGER NOT NULL,
    last_at     INTEGER NOT NULL,
    horizon     INTEGER, streak INTEGER NOT NULL DEFAULT 0,  -- the sender's retry and resend period, if its profile knows it
    PRIMARY KEY (source, environment, kind, reason)
) STRICT, WITHOUT ROWID;
INSERT INTO "totals" VALUES('algebraix','live','accepted','',1,1798624673431276,NULL,0);
INSERT INTO "totals" VALUES('alkax','held','accepted','',1,1798624673421671,NULL,0);
INSERT INTO "totals" VALUES('alkax','live','accepted','',7,1798624673414283,NULL,0);
INSERT INTO "totals" VALUES('alkax','live','conflict','',1,1798624673416949,NULL,0);
INSERT INTO "totals" VALUES('alkax','live','rejected','bad_signature',1,1798624673432349,NULL,1);
INSERT INTO "totals" VALUES('alkax','live','rejected','missing_id',1,1798624673419383,NULL,1);
INSERT INTO "totals" VALUES('github','live','accepted','',1,1798624673429063,259200000000,0);
INSERT INTO "totals" VALUES('lemon-squeezy','live','accepted','',1,1798624673424974,NULL,0);
CREATE TABLE type_parts (
    source    TEXT PRIMARY KEY,
    has_parts INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE unfinished_batches (key TEXT PRIMARY KEY, seed TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE unfinished_replays (key TEXT PRIMARY KEY, began_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE workers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, seen_at INTEGER NOT NULL) STRICT;
INSERT INTO "workers" VALUES(-614746149,'vm:12731',1798624673851610);
INSERT INTO "workers" VALUES(752137687,'vm:12723',1798624673445525);
CREATE UNIQUE INDEX events_identity ON events (id, source, environment, copy);
CREATE UNIQUE INDEX events_window ON events (window_key, source, environment) WHERE window_key IS NOT NULL;
CREATE INDEX events_queue ON events (stage, source, environment, type, received_at);
CREATE INDEX events_due ON events (stage, due_at) WHERE due_at IS NOT NULL;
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
CREATE INDEX signatures_expiry ON signatures (expires_at) WHERE expires_at IS NOT NULL;
CREATE TRIGGER payloads_removed AFTER DELETE ON payloads WHEN old.context GLOB 'shared *' BEGIN
    UPDATE shared_parts SET uses = uses - 1 WHERE key = old.context;
    DELETE FROM shared_parts WHERE key = old.context AND uses = 0;
END;
CREATE VIEW whole_payloads AS
SELECT seq, sender_attempt, body,
    coalesce(iif(context GLOB 'shared *', (SELECT headers FROM shared_parts WHERE key = p.context), NULL), headers)
        AS headers,
    coalesce(iif(context GLOB 'shared *', (SELECT context FROM shared_parts WHERE key = p.context), NULL), context)
        AS context
FROM payloads p;
CREATE INDEX events_asleep ON events (due_at) WHERE stage = 1 AND woken_for IS NOT due_at;
CREATE INDEX events_woken ON events (source, environment, type, moved_at, received_at)
    WHERE stage = 1 AND woken_for = due_at;
CREATE INDEX events_unfinished ON events (subject_key, iif(woken_for = due_at, 0, stage), type, position)
    WHERE subject_key IS NOT NULL AND early_key IS NULL AND (stage + 0 <= 2 OR stage + 0 = 7);
CREATE INDEX events_blocked ON events (subject_key, type, position) WHERE stage + 0 = 7;
CREATE INDEX events_succeeded ON events (subject_key, type, position) WHERE succeeded IS NOT NULL AND early_key IS NULL;
CREATE INDEX events_early ON events (early_key) WHERE early_key IS NOT NULL;
CREATE INDEX events_subject ON events (subject, received_at) WHERE subject IS NOT NULL;
CREATE INDEX events_awaiting ON events (awaits) WHERE awaits IS NOT NULL;
CREATE INDEX events_since ON events (stage, source, environment, type, coalesce(changed_at, received_at))
    WHERE stage + 0 IN (1, 7) OR stage + 0 = 8;
CREATE TRIGGER attempts_removed AFTER DELETE ON events BEGIN
    DELETE FROM attempts WHERE seq = old.seq;
END;
CREATE TRIGGER messages_removed AFTER DELETE ON payloads BEGIN
    UPDATE attempts SET message = NULL WHERE seq = old.seq AND message IS NOT NULL;
END;
COMMIT;

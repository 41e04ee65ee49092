-- What tells an event from others with its id. Null where the digest does, and in a row of format 1.
ALTER TABLE hookonce.events ADD COLUMN fingerprint bytea;

-- The first use of each signature that admits one event.
CREATE TABLE hookonce.signatures (
    used_at     bigint NOT NULL,
    expires_at  bigint,
    signed      text COLLATE "C" NOT NULL,  -- the hash of what was signed
    source      text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,
    content     text NOT NULL,  -- the hash of the body that came with it
    event_key   text NOT NULL,
    PRIMARY KEY (signed, source, environment)
);
CREATE INDEX signatures_expiry ON hookonce.signatures (expires_at) WHERE expires_at IS NOT NULL;

-- The headers and context of a large batch, whose events hold only the key, as their context.
CREATE TABLE hookonce.shared_parts (
    uses    bigint NOT NULL,
    key     text COLLATE "C" PRIMARY KEY,
    headers text NOT NULL,
    context text NOT NULL
);

CREATE VIEW hookonce.whole_events AS
SELECT seq, source, environment, id, type, digest, fingerprint, sender_attempt, body, subject, version,
    coalesce(CASE WHEN starts_with(context, 'shared ') THEN
        (SELECT headers FROM hookonce.shared_parts WHERE key = e.context) END, headers) AS headers,
    coalesce(CASE WHEN starts_with(context, 'shared ') THEN
        (SELECT context FROM hookonce.shared_parts WHERE key = e.context) END, context) AS context
FROM hookonce.events e;

-- Large batches that are stored only in part. A retry gives its items without an id the same ones, from the seed.
CREATE TABLE hookonce.unfinished_batches (key text COLLATE "C" PRIMARY KEY, seed text NOT NULL);

-- How many came with no authentic delivery between them, up to last_at. Only for what was refused.
ALTER TABLE hookonce.totals ADD COLUMN streak bigint NOT NULL DEFAULT 0;

-- Fills in each body that is null from the cursors that hold its pieces. `pieces.rs` declares them.
CREATE FUNCTION hookonce.join_pieces(bodies bytea[]) RETURNS bytea[] LANGUAGE plpgsql AS $$
DECLARE
    place integer;
    holder refcursor;
    piece bytea;
    pieces bytea[];
    is_last boolean;
BEGIN
    FOREACH place IN ARRAY array_positions(bodies, NULL) LOOP
        pieces := '{}';
        LOOP
            holder := format('hookonce_piece_%s_%s', place, cardinality(pieces) + 1);
            FETCH holder INTO piece, is_last;
            CLOSE holder;
            pieces := array_append(pieces, piece);
            EXIT WHEN is_last;
        END LOOP;
        bodies[place] := (SELECT string_agg(part, '') FROM (SELECT unnest(pieces) AS part) AS parts);
    END LOOP;
    RETURN bodies;
END $$;

-- The last of a subject's first `crowd` waiting events of this type. Stable, so that it sees none of its caller's rows.
CREATE FUNCTION hookonce.crowd_member(key bytea, own_type text, crowd bigint) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT * FROM hookonce.in_lanes(key, own_type, '{0, 7}') OFFSET crowd - 1 LIMIT 1);
END $$;

-- These two take the place of accept() and quarantine(), which a process of format 1 may still call.

-- Takes one array a column. Stores the rows that are new, and returns the others by their place, from 1.
CREATE FUNCTION hookonce.insert_events(
    sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[],
    sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[],
    subjects text[], versions double precision[], subject_keys bytea[], positions bytea[],
    fingerprints bytea[], window_keys text[], window_starts bigint[], former_keys text[], crowd bigint, early bigint
) RETURNS TABLE (
    known_place bigint, known_seq bigint, known_id text, known_type text, known_digest bytea, known_fingerprint bytea
) LANGUAGE plpgsql AS $$
DECLARE
    -- Drawn in the order of arrival, which breaks ties in time.
    seqs bigint[] := ARRAY(SELECT nextval('hookonce.events_seq') FROM generate_series(1, cardinality(ids)));
    settled bigint[] := '{}';
    r record;
    own_seq bigint;
    early_keys bytea[];
BEGIN
    IF array_position(bodies, NULL) IS NOT NULL THEN
        bodies := hookonce.join_pieces(bodies);
    END IF;
    IF cardinality(array_remove(subject_keys, NULL)) > 0 THEN
        early_keys := ARRAY(
            SELECT CASE WHEN row_number() OVER (PARTITION BY key ORDER BY place)
                + (SELECT count(*) FROM hookonce.events WHERE early_key = key) <= early THEN key END
            FROM unnest(subject_keys) WITH ORDINALITY AS n (key, place) ORDER BY place
        );
    END IF;
    IF former_keys IS NOT NULL THEN
        FOR own_seq, known_place, known_seq, known_id, known_type, known_digest, known_fingerprint IN
            SELECT n.seq, n.place, known.*
            FROM unnest(seqs, former_keys, window_starts) WITH ORDINALITY AS n (seq, key, start, place),
            LATERAL (
                SELECT e.seq, e.id, e.type, e.digest, e.fingerprint FROM hookonce.events e
                WHERE e.window_key = n.key AND e.received_at > n.start LIMIT 1
            ) AS known
        LOOP
            settled := array_append(settled, own_seq);
            RETURN NEXT;
        END LOOP;
    END IF;

    -- It goes round again only if the row in the way was pruned meanwhile, or its window ended within this batch.
    FOR round IN 0 .. cardinality(ids) + 1 LOOP
        IF window_keys IS NOT NULL THEN
            FOR r IN
                SELECT key, min(start) AS start FROM unnest(seqs, window_keys, window_starts) AS n (seq, key, start)
                WHERE key IS NOT NULL AND seq NOT IN (SELECT unnest(settled)) GROUP BY key ORDER BY key
            LOOP
                UPDATE hookonce.events SET window_key = NULL WHERE window_key = r.key AND received_at <= r.start;
            END LOOP;
        END IF;

        WITH added AS (
            INSERT INTO hookonce.events
                (seq, source, environment, id, type, received_at, digest, sender_attempt, headers, context, body,
                 window_key, fingerprint, subject, version, early_key, size, copy)
            SELECT seqs[n], sources[n], environments[n], ids[n], types[n], times[n], digests[n], sender_attempts[n],
                header_lists[n], contexts[n], bodies[n], window_keys[n], fingerprints[n], subjects[n], versions[n],
                early_keys[n], length(bodies[n]), ''
            FROM (
                SELECT n FROM generate_series(1, cardinality(ids)) AS n WHERE seqs[n] NOT IN (SELECT unnest(settled))
                -- In one order everywhere, or two batches could each wait for a row of the other's.
                ORDER BY coalesce(window_keys[n], ids[n]) COLLATE "C", sources[n] COLLATE "C", environments[n] COLLATE "C", n
            ) AS places
            ON CONFLICT DO NOTHING
            -- The row's place, by a binary search.
            RETURNING seq, width_bucket(seq, seqs) AS n, size
        ), queued AS (
            INSERT INTO hookonce.states
                (seq, received_at, size, source, environment, type, early_key, subject_key, position, stage)
            SELECT seq, times[n], size, sources[n], environments[n], types[n], early_keys[n], subject_keys[n], positions[n],
                CASE WHEN subject_keys[n] IS NOT NULL AND early_keys[n] IS NULL
                    AND hookonce.can_follow(hookonce.crowd_member(subject_keys[n], types[n], crowd), subject_keys[n], types[n])
                THEN 7 ELSE 0 END
            FROM added ORDER BY seq
        )
        SELECT settled || array_agg(seq) INTO settled FROM added;
        EXIT WHEN cardinality(settled) = cardinality(ids);

        -- A statement of its own, as only a new one sees the row that won a race.
        FOR own_seq, known_place, known_seq, known_id, known_type, known_digest, known_fingerprint IN
            SELECT n.seq, n.place, known.*
            FROM unnest(seqs, sources, environments, ids, window_keys, window_starts)
                WITH ORDINALITY AS n (seq, source, environment, id, key, start, place),
            LATERAL (
                SELECT e.seq, e.id, e.type, e.digest, e.fingerprint FROM hookonce.events e
                WHERE n.key IS NULL AND (e.id, e.source, e.environment, e.copy) = (n.id, n.source, n.environment, '')
                UNION ALL
                SELECT e.seq, e.id, e.type, e.digest, e.fingerprint FROM hookonce.events e
                WHERE e.window_key = n.key AND e.received_at > n.start
                LIMIT 1
            ) AS known
            WHERE n.seq NOT IN (SELECT unnest(settled))
        LOOP
            settled := array_append(settled, own_seq);
            RETURN NEXT;
        END LOOP;
        EXIT WHEN cardinality(settled) = cardinality(ids);
    END LOOP;
    IF cardinality(settled) < cardinality(ids) THEN
        RAISE unique_violation;
    END IF;
END $$;

-- Keeps each row while its room lasts, and says for each, in order, whether it is there now. Headers or a context
-- that are null are those of the row before.
CREATE FUNCTION hookonce.quarantine_events(
    sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[],
    sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[],
    subjects text[], versions double precision[], subject_keys bytea[], positions bytea[],
    reasons text[], copies bytea[], room text, apart text[], free_rows bigint, free_bytes bigint
) RETURNS SETOF boolean LANGUAGE plpgsql AS $$
DECLARE
    n record;
    kept boolean;
    own_headers text;
    own_context text;
BEGIN
    IF array_position(bodies, NULL) IS NOT NULL THEN
        bodies := hookonce.join_pieces(bodies);
    END IF;
    PERFORM pg_advisory_xact_lock(1751871281, 3);
    SELECT free_rows - count(*), free_bytes - coalesce(sum(size), 0) INTO free_rows, free_bytes
    FROM hookonce.states WHERE stage = 6 AND CASE WHEN last_error = ANY (apart) THEN last_error ELSE '' END = room;
    FOR n IN
        SELECT *, length(body) AS size
        FROM unnest(sources, environments, ids, types, times, digests, sender_attempts, header_lists, contexts,
                    bodies, reasons, copies, subjects, versions, subject_keys, positions)
            AS n (source, environment, id, type, received_at, digest, attempt, headers, context, body, reason, copy,
                  subject, version, key, own_position)
    LOOP
        own_headers := coalesce(n.headers, own_headers);
        own_context := coalesce(n.context, own_context);
        kept := EXISTS (
            SELECT FROM hookonce.events WHERE (id, source, environment, copy) = (n.id, n.source, n.environment, n.copy)
        );
        IF NOT kept AND free_rows > 0 AND n.size <= free_bytes THEN
            WITH added AS (
                INSERT INTO hookonce.events
                    (seq, source, environment, id, type, received_at, digest, sender_attempt, headers, context, body,
                     size, copy, subject, version)
                VALUES (nextval('hookonce.events_seq'), n.source, n.environment, n.id, n.type, n.received_at, n.digest,
                        n.attempt, own_headers, own_context, n.body, n.size, n.copy, n.subject, n.version)
                RETURNING seq, received_at, size, source, environment, type
            )
            INSERT INTO hookonce.states (seq, received_at, size, source, environment, type, stage, last_error, subject_key, position)
            SELECT *, 6, n.reason, n.key, n.own_position FROM added;
            kept := true;
            free_rows := free_rows - 1;
            free_bytes := free_bytes - n.size;
        END IF;
        RETURN NEXT kept;
    END LOOP;
END $$;

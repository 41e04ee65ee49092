-- The busy paths are functions, because their plans are kept even behind a pooler. Each query can use only one
-- index and one order of joining (hence LATERAL, OFFSET 0 and stage + 0), so that a plan made for an empty table
-- still suits a full one.

-- Takes one array a column. Stores the rows that are new, and returns the others by their place, from 1.
CREATE FUNCTION hookonce.accept(
    sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[],
    sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[],
    window_keys text[], window_starts bigint[]
) RETURNS TABLE (known_place bigint, known_id text, known_digest bytea) LANGUAGE plpgsql AS $$
DECLARE
    -- Drawn in the order of arrival, which breaks ties in time.
    seqs bigint[] := ARRAY(SELECT nextval('hookonce.events_seq') FROM generate_series(1, cardinality(ids)));
    settled bigint[] := '{}';
    r record;
BEGIN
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
                 window_key, size, copy)
            SELECT n.*, length(body), ''
            FROM unnest(seqs, sources, environments, ids, types, times, digests, sender_attempts, header_lists,
                        contexts, bodies, window_keys)
                AS n (seq, source, environment, id, type, received_at, digest, attempt, headers, context, body, key)
            WHERE seq NOT IN (SELECT unnest(settled))
            -- In one order everywhere, or two batches could each wait for a row of the other's.
            ORDER BY coalesce(key, id) COLLATE "C", source COLLATE "C", environment COLLATE "C", seq
            ON CONFLICT DO NOTHING
            RETURNING seq, received_at, size, source, environment, type
        ), queued AS (
            INSERT INTO hookonce.states (seq, received_at, size, source, environment, type, stage)
            SELECT *, 0 FROM added ORDER BY seq
        )
        SELECT settled || array_agg(seq) INTO settled FROM added;
        EXIT WHEN cardinality(settled) = cardinality(ids);

        -- A statement of its own, as only a new one sees the row that won a race.
        FOR r IN
            SELECT n.seq, n.place, known.id, known.digest
            FROM unnest(seqs, sources, environments, ids, window_keys, window_starts)
                WITH ORDINALITY AS n (seq, source, environment, id, key, start, place),
            LATERAL (
                SELECT e.id, e.digest FROM hookonce.events e
                WHERE n.key IS NULL AND (e.id, e.source, e.environment, e.copy) = (n.id, n.source, n.environment, '')
                UNION ALL
                SELECT e.id, e.digest FROM hookonce.events e WHERE e.window_key = n.key AND e.received_at > n.start
                LIMIT 1
            ) AS known
            WHERE n.seq NOT IN (SELECT unnest(settled))
        LOOP
            settled := array_append(settled, r.seq);
            known_place := r.place;
            known_id := r.id;
            known_digest := r.digest;
            RETURN NEXT;
        END LOOP;
        EXIT WHEN cardinality(settled) = cardinality(ids);
    END LOOP;
    IF cardinality(settled) < cardinality(ids) THEN
        RAISE unique_violation;
    END IF;
END $$;

-- Keeps each row while there is room, and says for each, in order, whether it is there now.
CREATE FUNCTION hookonce.quarantine(
    sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[],
    sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[],
    reasons text[], free_rows bigint, free_bytes bigint
) RETURNS SETOF boolean LANGUAGE plpgsql AS $$
DECLARE
    n record;
    kept boolean;
BEGIN
    PERFORM pg_advisory_xact_lock(1751871281, 3);
    SELECT free_rows - count(*), free_bytes - coalesce(sum(size), 0) INTO free_rows, free_bytes
    FROM hookonce.states WHERE stage = 6;
    FOR n IN
        SELECT *, length(body) AS size
        FROM unnest(sources, environments, ids, types, times, digests, sender_attempts, header_lists, contexts,
                    bodies, reasons)
            AS n (source, environment, id, type, received_at, digest, attempt, headers, context, body, reason)
    LOOP
        kept := EXISTS (
            SELECT FROM hookonce.events WHERE (id, source, environment, copy) = (n.id, n.source, n.environment, n.digest)
        );
        IF NOT kept AND free_rows > 0 AND n.size <= free_bytes THEN
            WITH added AS (
                INSERT INTO hookonce.events
                    (seq, source, environment, id, type, received_at, digest, sender_attempt, headers, context, body,
                     size, copy)
                VALUES (nextval('hookonce.events_seq'), n.source, n.environment, n.id, n.type, n.received_at, n.digest,
                        n.attempt, n.headers, n.context, n.body, n.size, n.digest)
                RETURNING seq, received_at, size, source, environment, type
            )
            INSERT INTO hookonce.states (seq, received_at, size, source, environment, type, stage, last_error)
            SELECT *, 6, n.reason FROM added;
            kept := true;
            free_rows := free_rows - 1;
            free_bytes := free_bytes - n.size;
        END IF;
        RETURN NEXT kept;
    END LOOP;
END $$;

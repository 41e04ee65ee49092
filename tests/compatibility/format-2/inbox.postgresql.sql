SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE SCHEMA hookonce;
CREATE FUNCTION hookonce.accept(sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[], sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[], window_keys text[], window_starts bigint[]) RETURNS TABLE(known_place bigint, known_id text, known_digest bytea)
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION hookonce.add_attempts(ended_at bigint, by_worker text, most bigint, seqs bigint[], tokens bigint[], durations bigint[], outcomes text[], errors text[], messages text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    a record;
    newest bigint;
BEGIN
    FOR a IN
        SELECT n.*, s.* FROM (
            SELECT * FROM unnest(seqs, tokens, durations, outcomes, errors, messages)
                AS n (seq, token, duration, outcome, error, message) ORDER BY seq
        ) AS n, LATERAL (
            SELECT attempts, leased_until FROM hookonce.states WHERE seq = n.seq AND token + 0 = n.token FOR UPDATE
        ) AS s
    LOOP
        newest := coalesce((SELECT place FROM hookonce.attempts WHERE seq = a.seq ORDER BY place DESC LIMIT 1), 0) + 1;
        INSERT INTO hookonce.attempts (seq, place, attempt, started_at, duration, worker, outcome, error, message)
        VALUES (
            a.seq, newest, a.attempts, coalesce(ended_at, a.leased_until) - a.duration, a.duration,
            coalesce(by_worker, (SELECT name FROM hookonce.workers WHERE id = a.token >> 32)),
            a.outcome, a.error, a.message
        );
        IF newest > most THEN
            DELETE FROM hookonce.attempts WHERE seq = a.seq AND place <= newest - most;
        END IF;
    END LOOP;
END $$;
CREATE FUNCTION hookonce.can_follow(member bigint, key bytea, own_type text) RETURNS boolean
    LANGUAGE plpgsql STRICT
    AS $$
DECLARE
    own_lane integer;
BEGIN
    SELECT lane INTO own_lane FROM hookonce.siblings WHERE seq = member FOR SHARE SKIP LOCKED;
    RETURN own_lane IN (0, 7) AND EXISTS (SELECT FROM hookonce.in_lanes(key, own_type, '{0, 2}'));
END $$;
CREATE FUNCTION hookonce.claim(at bigint, lease bigint, new_token bigint, most bigint, bytes bigint, never_lost boolean, route_sources text[], route_environments text[], route_types text[], starts bigint[], most_queues integer) RETURNS TABLE(source text, environment text, id text, type text, headers text, sender_attempt bigint, body bytea, seq bigint, context text, received_at bigint, attempts integer, lost integer, deferred_for bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
    width integer := least(most, most_queues);
    since bigint;
    q record;
    seqs bigint[];
BEGIN
    FOREACH since IN ARRAY starts LOOP
        q := hookonce.ready_queues(route_sources, route_environments, route_types, since);
        -- It goes on to younger queues only if other workers are taking all that these hold.
        FOR n IN 1 .. coalesce(cardinality(q.sources), 0) BY width LOOP
            seqs := hookonce.lock_oldest(
                q.sources[n : n + width - 1], q.environments[n : n + width - 1], q.types[n : n + width - 1],
                since, most, bytes, never_lost
            );
            CONTINUE WHEN seqs IS NULL;
            RETURN QUERY
            WITH taken AS (
                UPDATE hookonce.states s
                SET stage = 2, attempts = s.attempts + 1, token = new_token, leased_until = clock + lease
                WHERE s.seq = ANY (seqs)
                RETURNING s.seq, s.attempts, s.lost, s.deferred_at
            )
            SELECT e.source, e.environment, e.id, e.type, e.headers, e.sender_attempt, e.body, e.seq, e.context,
                   e.received_at, t.attempts, t.lost, coalesce(coalesce(at, clock) - t.deferred_at, 0)
            FROM taken t, LATERAL (SELECT * FROM hookonce.events e WHERE e.seq = t.seq OFFSET 0) AS e;
            RETURN;
        END LOOP;
    END LOOP;
END $$;
CREATE FUNCTION hookonce.clock() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint
$$;
CREATE FUNCTION hookonce.crowd_member(key bytea, own_type text, crowd bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT * FROM hookonce.in_lanes(key, own_type, '{0, 7}') OFFSET crowd - 1 LIMIT 1);
END $$;
CREATE FUNCTION hookonce.end_claims(at bigint, seqs bigint[], tokens bigint[], stages integer[], delays bigint[], refunds boolean[], deferrals boolean[], errors text[], awaited bytea[]) RETURNS TABLE(held_seq bigint, held_token bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
    now bigint := coalesce(at, clock);
    e record;
BEGIN
    FOR e IN
        SELECT array_agg(seq) AS seqs, token, stage, delay, refund, deferred, error, key, stage IN (0, 7) AS is_unstarted
        FROM unnest(seqs, tokens, stages, delays, refunds, deferrals, errors, awaited)
            AS transition (seq, token, stage, delay, refund, deferred, error, key)
        GROUP BY token, stage, delay, refund, deferred, error, key
    LOOP
        RETURN QUERY
        UPDATE hookonce.states SET
            stage = e.stage, token = NULL, leased_until = NULL, due_at = now + e.delay, awaits = e.key,
            attempts = attempts - e.refund::integer,
            lost = CASE WHEN e.is_unstarted THEN lost ELSE 0 END,
            deferred_at = CASE WHEN e.is_unstarted THEN deferred_at WHEN e.deferred THEN coalesce(deferred_at, now) END,
            finished_at = CASE WHEN e.stage IN (3, 5) THEN now END,
            moved_at = CASE WHEN e.stage = 3 THEN clock ELSE least(moved_at, clock) END,
            succeeded = CASE WHEN e.stage = 3 AND subject_key IS NOT NULL THEN true ELSE succeeded END,
            last_error = coalesce(e.error, last_error)
        WHERE seq = ANY (e.seqs) AND token = e.token
        RETURNING seq, e.token;
    END LOOP;
END $$;
CREATE FUNCTION hookonce.expect(holds boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT holds THEN
        RAISE serialization_failure;
    END IF;
END $$;
CREATE FUNCTION hookonce.finish(at bigint, seqs bigint[], tokens bigint[], stages integer[], delays bigint[], refunds boolean[], deferrals boolean[], errors text[]) RETURNS TABLE(held_seq bigint, held_token bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    now bigint := coalesce(at, hookonce.clock());
    e record;
BEGIN
    FOR e IN
        SELECT array_agg(seq) AS seqs, token, stage, delay, refund, deferred, error
        FROM unnest(seqs, tokens, stages, delays, refunds, deferrals, errors)
            AS ending (seq, token, stage, delay, refund, deferred, error)
        GROUP BY token, stage, delay, refund, deferred, error
    LOOP
        RETURN QUERY
        UPDATE hookonce.states SET
            stage = e.stage, token = NULL, leased_until = NULL, due_at = now + e.delay,
            attempts = attempts - e.refund::integer,
            lost = CASE WHEN e.stage = 0 THEN lost ELSE 0 END,
            deferred_at = CASE WHEN e.stage = 0 THEN deferred_at WHEN e.deferred THEN coalesce(deferred_at, now) END,
            finished_at = CASE WHEN e.stage IN (3, 5) THEN now END,
            last_error = coalesce(e.error, last_error)
        WHERE seq = ANY (e.seqs) AND token = e.token
        RETURNING seq, e.token;
    END LOOP;
END $$;
CREATE FUNCTION hookonce.fold() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    emptied tid[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(1751871281, 2) THEN
        RETURN;
    END IF;
    WITH taken AS (DELETE FROM hookonce.moves RETURNING *),
    folded AS (
        INSERT INTO hookonce.counts AS c
        SELECT sum(count), stage, source, environment, type FROM taken GROUP BY 2, 3, 4, 5 HAVING sum(count) <> 0
        ON CONFLICT (source, environment, type, stage) DO UPDATE SET count = c.count + excluded.count
        RETURNING ctid AS place, count
    )
    SELECT array_agg(place) INTO emptied FROM folded WHERE count = 0;
    DELETE FROM hookonce.counts WHERE ctid = ANY (emptied);
END $$;
CREATE FUNCTION hookonce.hand_over(keys bytea[], firsts bigint[], type_lists text[], most bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    lanes integer[];
    to_block bigint[];
    to_wake bigint[];
BEGIN
    IF cardinality(array_remove(firsts, NULL)) = 0
        AND NOT EXISTS (SELECT FROM hookonce.siblings WHERE subject_key = ANY (keys) AND is_blocked) THEN
        RETURN 0;
    END IF;
    lanes := ARRAY(
        SELECT (SELECT lane FROM hookonce.siblings WHERE seq = first FOR UPDATE SKIP LOCKED) FROM unnest(firsts) AS first
    );
    to_block := ARRAY(
        SELECT due.seq FROM unnest(keys, firsts, lanes, type_lists) AS n (key, first, first_lane, types), LATERAL (
            SELECT due.seq FROM hookonce.events e, LATERAL (
                SELECT seq FROM hookonce.siblings WHERE seq = e.seq AND lane = 0 AND types::jsonb ? type AND seq <> first
                FOR UPDATE SKIP LOCKED
            ) AS due WHERE e.early_key = key
            UNION ALL
            SELECT due.seq FROM json_array_elements_text(types::json) AS own_type, LATERAL (
                SELECT seq FROM hookonce.siblings
                WHERE subject_key = key AND is_unfinished AND lane = 0 AND type = own_type AND seq <> first
                FOR UPDATE SKIP LOCKED
            ) AS due LIMIT most
        ) AS due WHERE first_lane IN (0, 2, 7)
    );
    to_wake := ARRAY(
        WITH RECURSIVE heads AS (
            SELECT key, types, head.* FROM unnest(keys, lanes, type_lists) AS n (key, first_lane, types), LATERAL (
                SELECT type AS own_type, position, seq FROM hookonce.siblings WHERE subject_key = key AND is_blocked
                ORDER BY type, position, seq LIMIT 1 FOR UPDATE SKIP LOCKED
            ) AS head WHERE (first_lane IN (0, 1, 2, 7)) IS NOT TRUE
            UNION ALL
            SELECT key, types, head.* FROM heads, LATERAL (
                SELECT type, position, seq FROM hookonce.siblings WHERE subject_key = key AND is_blocked AND type > own_type
                ORDER BY type, position, seq LIMIT 1 FOR UPDATE SKIP LOCKED
            ) AS head
        ), grouped AS (SELECT *, CASE WHEN NOT types::jsonb ? own_type THEN own_type END AS other_type FROM heads)
        (SELECT DISTINCT ON (key, other_type) seq FROM grouped ORDER BY key, other_type, position, seq)
        UNION ALL
        SELECT first FROM unnest(firsts, lanes) AS n (first, first_lane) WHERE first_lane IN (0, 7)
    );
    IF cardinality(to_block) > 0 THEN
        UPDATE hookonce.states SET stage = 7, due_at = NULL, woken_for = NULL WHERE seq = ANY (to_block);
    END IF;
    RETURN hookonce.wake_events(to_wake);
END $$;
CREATE FUNCTION hookonce.in_lanes(key bytea, own_type text, lanes integer[]) RETURNS SETOF bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT seq FROM unnest(lanes) AS own_lane, LATERAL (
        SELECT seq FROM hookonce.siblings
        WHERE subject_key = key AND is_unfinished AND lane = own_lane AND type = own_type OFFSET 0
    ) AS found
$$;
CREATE FUNCTION hookonce.insert_events(sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[], sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[], subjects text[], versions double precision[], subject_keys bytea[], positions bytea[], fingerprints bytea[], window_keys text[], window_starts bigint[], former_keys text[], crowd bigint, early bigint) RETURNS TABLE(known_place bigint, known_seq bigint, known_id text, known_type text, known_digest bytea, known_fingerprint bytea)
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION hookonce.join_pieces(bodies bytea[]) RETURNS bytea[]
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION hookonce.lock_oldest(sources text[], environments text[], types text[], since bigint, most bigint, bytes bigint, never_lost boolean) RETURNS bigint[]
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    AS $_$
DECLARE
    branches text[];
    seqs bigint[];
BEGIN
    FOR n IN 1 .. cardinality(sources) LOOP
        branches[n] := replace('(
            SELECT received_at, seq FROM hookonce.states
            WHERE (stage, source, environment, type) = (0, $1[#], $2[#], $3[#]) AND received_at >= $4
            ORDER BY received_at, seq
        )', '#', n::text);
    END LOOP;
    EXECUTE '
        SELECT array_agg(seq) FROM (
            SELECT free.seq, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS ahead
            FROM (SELECT * FROM (' || array_to_string(branches, ' UNION ALL ') || ') AS q ORDER BY 1, 2) AS merged,
            LATERAL (
                SELECT seq, size FROM hookonce.states
                WHERE seq = merged.seq AND stage + 0 = 0 AND NOT ($7 AND lost > 0) FOR UPDATE SKIP LOCKED
            ) AS free
            LIMIT $5
        ) AS locked WHERE ahead < $6'
    INTO seqs USING sources, environments, types, since, most, bytes, never_lost;
    RETURN seqs;
END $_$;
CREATE FUNCTION hookonce.moment() RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;
CREATE FUNCTION hookonce.note_moves() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO hookonce.moves SELECT count(*), stage, source, environment, type FROM came GROUP BY 2, 3, 4, 5;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO hookonce.moves SELECT -count(*), stage, source, environment, type FROM went GROUP BY 2, 3, 4, 5;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION hookonce.quarantine(sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[], sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[], reasons text[], free_rows bigint, free_bytes bigint) RETURNS SETOF boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION hookonce.quarantine_events(sources text[], environments text[], ids text[], types text[], times bigint[], digests bytea[], sender_attempts bigint[], header_lists text[], contexts text[], bodies bytea[], subjects text[], versions double precision[], subject_keys bytea[], positions bytea[], reasons text[], copies bytea[], room text, apart text[], free_rows bigint, free_bytes bigint) RETURNS SETOF boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE TABLE hookonce.states (
    seq bigint NOT NULL,
    received_at bigint NOT NULL,
    size bigint NOT NULL,
    token bigint,
    leased_until bigint,
    due_at bigint,
    deferred_at bigint,
    finished_at bigint,
    attempts integer DEFAULT 0 NOT NULL,
    lost integer DEFAULT 0 NOT NULL,
    stage integer NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    last_error text,
    woken_for bigint,
    claimed_by bigint,
    gate bigint,
    moved_at bigint,
    unstarted boolean,
    subject_key bytea,
    early_key bytea,
    "position" bytea,
    succeeded boolean,
    superseded_by text,
    awaits bytea,
    changed_at bigint,
    replays integer
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='50000', vacuum_index_cleanup='on');
CREATE VIEW hookonce.siblings AS
 SELECT states.seq,
        CASE
            WHEN (states.woken_for = states.due_at) THEN 0
            ELSE states.stage
        END AS lane,
    states.type,
    states."position",
    states.token,
    (states.succeeded IS TRUE) AS has_succeeded,
    (states.deferred_at IS NOT NULL) AS is_deferred,
    states.size,
    states.subject_key,
    (((states.stage + 0) = ANY (ARRAY[0, 1, 2, 7])) AND (states.early_key IS NULL)) AS is_unfinished,
    ((states.succeeded IS NOT NULL) AND (states.early_key IS NULL)) AS has_ended,
    ((states.stage - 0) = 7) AS is_blocked
   FROM hookonce.states;
CREATE FUNCTION hookonce.read_siblings(keys bytea[], most_tied bigint) RETURNS SETOF hookonce.siblings
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE busy AS (
        SELECT key FROM unnest(keys) AS key
        WHERE (SELECT true FROM hookonce.siblings WHERE subject_key = key AND is_unfinished LIMIT 1)
    ), pending AS (
        SELECT key, own_lane, head.* FROM busy, unnest('{0, 1, 7}'::integer[]) AS own_lane, LATERAL (
            SELECT type AS own_type, position AS first FROM hookonce.siblings
            WHERE subject_key = key AND is_unfinished AND lane = own_lane ORDER BY type, position LIMIT 1
        ) AS head
        UNION ALL
        SELECT key, own_lane, head.* FROM pending, LATERAL (
            SELECT type, position FROM hookonce.siblings
            WHERE subject_key = key AND is_unfinished AND lane = own_lane AND type > own_type ORDER BY type, position LIMIT 1
        ) AS head
    ), ended AS (
        SELECT key, tail.* FROM unnest(keys) AS key, LATERAL (
            SELECT type AS own_type, position AS last FROM hookonce.siblings WHERE subject_key = key AND has_ended
            ORDER BY type DESC, position DESC LIMIT 1
        ) AS tail
        UNION ALL
        SELECT key, tail.* FROM ended, LATERAL (
            SELECT type, position FROM hookonce.siblings WHERE subject_key = key AND has_ended AND type < own_type
            ORDER BY type DESC, position DESC LIMIT 1
        ) AS tail
    )
    SELECT found.* FROM hookonce.events e, LATERAL (SELECT * FROM hookonce.siblings WHERE seq = e.seq OFFSET 0) AS found
    WHERE e.early_key = ANY (keys)
    UNION ALL
    SELECT found.* FROM busy, LATERAL (
        SELECT * FROM hookonce.siblings WHERE subject_key = key AND is_unfinished AND lane = 2 OFFSET 0
    ) AS found
    UNION ALL
    SELECT found.* FROM pending, LATERAL (
        VALUES (first), ((
            SELECT nullif(position, first) FROM hookonce.siblings
            WHERE subject_key = key AND is_unfinished AND lane = own_lane AND type = own_type ORDER BY position DESC LIMIT 1
        ))
    ) AS ends (own_position), LATERAL (
        SELECT * FROM hookonce.siblings
        WHERE subject_key = key AND is_unfinished AND lane = own_lane AND type = own_type AND position = own_position
        LIMIT most_tied
    ) AS found
    UNION ALL
    SELECT found.* FROM ended, LATERAL (
        SELECT * FROM hookonce.siblings WHERE subject_key = key AND has_ended AND type = own_type AND position = last
        LIMIT most_tied
    ) AS found;
END $$;
CREATE FUNCTION hookonce.ready_queues(route_sources text[], route_environments text[], route_types text[], since bigint, OUT sources text[], OUT environments text[], OUT types text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH RECURSIVE routes AS (
        SELECT * FROM unnest(route_sources, route_environments, route_types) AS r (source, environment, type)
    ), kinds AS (
        SELECT tail.* FROM (SELECT DISTINCT source FROM routes) AS r, LATERAL (
            SELECT source, type, environment FROM hookonce.states
            WHERE stage = 0 AND source = r.source ORDER BY type DESC, environment DESC LIMIT 1
        ) AS tail
        UNION ALL
        SELECT tail.* FROM kinds k, LATERAL (
            SELECT source, type, environment FROM hookonce.states
            WHERE stage = 0 AND source = k.source AND type < k.type ORDER BY type DESC, environment DESC LIMIT 1
        ) AS tail
    ), ready AS (
        SELECT * FROM kinds k
        WHERE EXISTS (SELECT FROM routes r WHERE r.source = k.source AND hookonce.takes(r.type, k.type))
        UNION ALL
        SELECT tail.* FROM ready q, LATERAL (
            SELECT source, type, environment FROM hookonce.states
            WHERE stage = 0 AND source = q.source AND type = q.type AND environment < q.environment
            ORDER BY environment DESC LIMIT 1
        ) AS tail
    )
    SELECT array_agg(source), array_agg(environment), array_agg(type) INTO sources, environments, types
    FROM (
        SELECT q.* FROM ready q, LATERAL (
            SELECT received_at, seq FROM hookonce.states
            WHERE (stage, source, type, environment) = (0, q.source, q.type, q.environment) AND received_at >= since
            ORDER BY received_at, seq LIMIT 1
        ) AS head
        WHERE EXISTS (
            SELECT FROM routes r
            WHERE r.source = q.source AND hookonce.takes(r.type, q.type) AND coalesce(r.environment = q.environment, true)
        ) AND NOT EXISTS (
            SELECT FROM hookonce.holds h WHERE h.source = q.source AND h.environment IN ('', q.environment)
        )
        ORDER BY head.received_at, head.seq
    ) AS by_age;
END $$;
CREATE FUNCTION hookonce.remove_attempts() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM hookonce.attempts WHERE seq = ANY (ARRAY(SELECT seq FROM went));
    RETURN NULL;
END $$;
CREATE FUNCTION hookonce.remove_messages() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE hookonce.attempts SET message = NULL WHERE seq = new.seq AND message IS NOT NULL;
    RETURN NULL;
END $$;
CREATE FUNCTION hookonce.supersede(at bigint, laters bigint[], type_lists text[], seq_lists text[], most bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    later record;
BEGIN
    FOR later IN
        SELECT s.subject_key, s.position, (SELECT id FROM hookonce.events WHERE seq = n.seq) AS id,
            ARRAY(SELECT json_array_elements_text(n.types::json)) AS types,
            ARRAY(SELECT json_array_elements_text(n.seqs::json)::bigint) AS seqs
        FROM unnest(laters, type_lists, seq_lists) AS n (seq, types, seqs),
            LATERAL (SELECT * FROM hookonce.states WHERE seq = n.seq OFFSET 0) AS s
        WHERE s.succeeded
    LOOP
        UPDATE hookonce.states SET stage = 3, due_at = NULL, deferred_at = NULL, awaits = NULL,
            finished_at = coalesce(at, hookonce.clock()), succeeded = succeeded IS TRUE, superseded_by = later.id
        WHERE stage + 0 IN (0, 1, 7) AND seq = ANY (later.seqs || ARRAY(
            SELECT earlier.seq FROM unnest(later.types) AS own_type, unnest('{0, 1, 7}'::integer[]) AS own_lane, LATERAL (
                SELECT seq FROM hookonce.siblings
                WHERE subject_key = later.subject_key AND is_unfinished AND lane = own_lane AND type = own_type
                  AND position > '' AND position < later.position OFFSET 0
            ) AS earlier LIMIT most
        ));
    END LOOP;
END $$;
CREATE FUNCTION hookonce.survey(unwanted_sources text[], unwanted_types text[], most_with_ages bigint) RETURNS TABLE(of_source text, of_environment text, of_type text, of_retries boolean, in_parts boolean, oldest bigint)
    LANGUAGE plpgsql
    AS $$
DECLARE
    any_holds boolean := EXISTS (SELECT FROM hookonce.holds);
    any_parts boolean := EXISTS (SELECT FROM hookonce.type_parts);
BEGIN
    RETURN QUERY
    WITH RECURSIVE unwanted AS (SELECT * FROM unnest(unwanted_sources, unwanted_types)), ready AS (
        (SELECT source, type, environment FROM hookonce.states WHERE stage = 0 ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1)
        UNION ALL
        SELECT tail.* FROM (
            SELECT source, type, CASE WHEN (source, type) IN (TABLE unwanted) THEN '' ELSE environment END AS environment
            FROM ready OFFSET 0
        ) AS q, LATERAL (
            SELECT source, type, environment FROM hookonce.states
            WHERE stage = 0 AND (source, type, environment) < (q.source, q.type, q.environment)
            ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1
        ) AS tail
    ), woken AS (
        (SELECT source, type, environment FROM hookonce.states WHERE coalesce(woken_for = due_at, false)
         ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1)
        UNION ALL
        SELECT tail.* FROM woken q, LATERAL (
            SELECT source, type, environment FROM hookonce.states
            WHERE coalesce(woken_for = due_at, false) AND (source, type, environment) < (q.source, q.type, q.environment)
            ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1
        ) AS tail
    ), queues AS (SELECT *, false AS retries FROM ready UNION ALL SELECT *, true FROM woken)
    SELECT q.source, q.environment, q.type, q.retries,
        CASE WHEN any_parts THEN (SELECT has_parts FROM hookonce.type_parts WHERE source = q.source) END,
        CASE WHEN (SELECT count(*) FROM queues) > most_with_ages THEN NULL WHEN q.retries THEN (
            SELECT received_at FROM hookonce.states
            WHERE coalesce(woken_for = due_at, false) AND (source, type, environment) = (q.source, q.type, q.environment)
            ORDER BY moved_at, received_at LIMIT 1
        ) ELSE (
            SELECT received_at FROM hookonce.states
            WHERE (stage, source, type, environment) = (0, q.source, q.type, q.environment) ORDER BY received_at LIMIT 1
        ) END
    FROM queues q
    WHERE NOT any_holds OR NOT EXISTS (
        SELECT FROM hookonce.holds WHERE source = q.source AND environment IN ('', q.environment) OFFSET 0
    );
END $$;
CREATE FUNCTION hookonce.take(at bigint, lease bigint, new_token bigint, starting bigint, bytes bigint, large bigint, skips_lost boolean, skips_large boolean, skipped bigint[], asks integer[], sources text[], environments text[], types text[], of_retries boolean[], counts integer[], shares integer[], starts bigint[], gate_keys bigint[], concurrencies integer[], intervals bigint[]) RETURNS TABLE(for_ask integer, taken_seq bigint, taken_type text, taken_size bigint, taken_received_at bigint, taken_attempts integer, taken_lost integer, deferred_for bigint, is_unstarted boolean, taken_subject bytea, taken_replays integer)
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
    any_holds boolean := EXISTS (SELECT FROM hookonce.holds);
    any_gates boolean := cardinality(array_remove(gate_keys, NULL)) > 0;
    passed_at bigint;
BEGIN
    IF any_gates THEN
        -- In one order everywhere, or two claims could each wait for the other.
        INSERT INTO hookonce.gates SELECT DISTINCT key, 0 FROM unnest(gate_keys) AS key WHERE key IS NOT NULL ORDER BY 1
        ON CONFLICT (gate) DO UPDATE SET opens_at = 0 WHERE false;
        passed_at := hookonce.moment();
        counts := ARRAY(
            SELECT CASE
                WHEN q.pause IS NOT NULL AND (SELECT opens_at FROM hookonce.gates WHERE gate = q.key) > passed_at THEN 0
                WHEN q.concurrency IS NULL THEN q.most
                ELSE least(q.most, q.concurrency - (
                    SELECT count(*) FROM hookonce.states WHERE gate = q.key AND token IS NOT NULL
                )) END
            FROM unnest(counts, gate_keys, concurrencies, intervals) WITH ORDINALITY AS q (most, key, concurrency, pause, n)
            ORDER BY q.n
        );
    END IF;
    RETURN QUERY
    WITH wanted AS (
        SELECT * FROM unnest(asks, sources, environments, types, of_retries, counts, shares, starts, gate_keys, intervals)
            AS q (ask, source, environment, type, retries, most, share, since, key, pause)
        WHERE q.most > 0 AND (NOT any_holds OR NOT EXISTS (
            SELECT FROM hookonce.holds h WHERE h.source = q.source AND h.environment IN ('', q.environment) OFFSET 0
        ))
    ), heads AS (
        SELECT q.ask, q.most, q.key, q.pause, head.* FROM wanted q, LATERAL (
            SELECT 0::bigint AS woken_at, received_at, seq, type, size, attempts, lost, deferred_at, subject_key, replays
            FROM hookonce.states
            WHERE (stage, source, type, environment) = (0, q.source, q.type, q.environment) AND received_at >= q.since
              AND NOT (skips_lost AND lost > 0) AND NOT (skips_large AND size > large) AND seq <> ALL (skipped)
            ORDER BY received_at, seq LIMIT least(q.share, q.most) FOR UPDATE SKIP LOCKED
        ) AS head WHERE NOT q.retries AND q.share IS NOT NULL
        UNION ALL
        SELECT q.ask, q.most, q.key, q.pause, head.* FROM wanted q, LATERAL (
            SELECT moved_at, received_at, seq, type, size, attempts, lost, deferred_at, subject_key, replays
            FROM hookonce.states
            WHERE coalesce(woken_for = due_at, false) AND (source, type, environment) = (q.source, q.type, q.environment)
              AND NOT (skips_large AND size > large) AND seq <> ALL (skipped)
            ORDER BY moved_at, received_at, seq LIMIT least(q.share, q.most) FOR UPDATE SKIP LOCKED
        ) AS head WHERE q.retries
        UNION ALL
        SELECT q.ask, q.most, q.key, q.pause, head.* FROM (
            SELECT ask, most, key, pause, unnest(hookonce.lock_oldest(
                array_agg(source), array_agg(environment), array_agg(type), min(since), most, bytes, skips_lost
            )) AS locked
            FROM wanted WHERE share IS NULL GROUP BY ask, most, key, pause
        ) AS q, LATERAL (
            SELECT 0::bigint, received_at, seq, type, size, attempts, lost, deferred_at, subject_key, replays
            FROM hookonce.states
            WHERE seq = q.locked FOR UPDATE
        ) AS head
    ), chosen AS (
        SELECT *, row_number() OVER (ORDER BY rank, ask) > starting OR (size > large AND lost = 0) AS unstarted
        FROM (
            SELECT *, row_number() OVER of_ask AS rank, sum(size) OVER of_ask - size AS ahead FROM heads
            WINDOW of_ask AS (PARTITION BY ask ORDER BY woken_at, received_at, seq ROWS UNBOUNDED PRECEDING)
        ) AS ranked
        WHERE rank <= most AND ahead < bytes
    ), taken AS (
        UPDATE hookonce.states s SET
            stage = 2, attempts = s.attempts + 1, token = new_token, claimed_by = new_token,
            leased_until = clock + lease, due_at = NULL, woken_for = NULL, moved_at = clock,
            unstarted = s.seq <> ALL (ARRAY(SELECT seq FROM chosen WHERE NOT unstarted)),
            gate = CASE WHEN any_gates THEN
                (ARRAY(SELECT key FROM chosen))[array_position(ARRAY(SELECT seq FROM chosen), s.seq)]
            END
        WHERE s.seq = ANY (ARRAY(SELECT seq FROM chosen))
    ), shut AS (
        INSERT INTO hookonce.gates SELECT key, passed_at + sum(pause) FROM chosen WHERE pause IS NOT NULL GROUP BY key
        ON CONFLICT (gate) DO UPDATE SET opens_at = excluded.opens_at
    )
    SELECT ask, seq, type, size, received_at, attempts + 1, lost, coalesce(coalesce(at, clock) - deferred_at, 0), unstarted,
        subject_key, coalesce(replays, 0)
    FROM chosen ORDER BY rank, ask;
END $$;
CREATE FUNCTION hookonce.takes(wanted text, type text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT wanted IS NULL OR wanted = type OR (wanted LIKE '%*' AND starts_with(type || '.', left(wanted, -1)))
$$;
CREATE FUNCTION hookonce.wake(at bigint, most bigint, lease_lost text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
    now bigint := coalesce(at, clock);
    due bigint[] := ARRAY(
        SELECT seq FROM hookonce.states WHERE due_at <= now ORDER BY due_at LIMIT most FOR UPDATE SKIP LOCKED
    );
    lapsed bigint[] := ARRAY(
        SELECT seq FROM hookonce.states WHERE leased_until <= clock ORDER BY leased_until LIMIT most
        FOR UPDATE SKIP LOCKED
    );
BEGIN
    UPDATE hookonce.states SET stage = 0, due_at = NULL WHERE seq = ANY (due);
    UPDATE hookonce.states SET stage = 0, token = NULL, leased_until = NULL, lost = lost + 1, last_error = lease_lost
    WHERE seq = ANY (lapsed);
    PERFORM hookonce.fold();
    IF greatest(cardinality(due), cardinality(lapsed)) = most THEN
        RETURN 0;
    END IF;
    -- What is due and was skipped is another worker's to wake. Counting it would make this one spin.
    RETURN least(
        (SELECT due_at - now FROM hookonce.states WHERE due_at > now ORDER BY due_at LIMIT 1),
        (SELECT leased_until - clock FROM hookonce.states WHERE leased_until > clock ORDER BY leased_until LIMIT 1)
    );
END $$;
CREATE FUNCTION hookonce.wake_awaiting(keys bytea[], deferred bigint[], most bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN hookonce.wake_events(ARRAY(
        (SELECT * FROM (
            SELECT seq FROM hookonce.states WHERE awaits = ANY (keys) AND stage + 0 = 1 AND woken_for IS DISTINCT FROM due_at
            LIMIT most FOR UPDATE SKIP LOCKED
        ) AS awaiting)
        UNION
        SELECT w.seq FROM unnest(deferred) AS own, LATERAL (SELECT * FROM hookonce.states WHERE seq = own OFFSET 0) AS w
        WHERE w.stage = 1 AND (
            SELECT true FROM (
                SELECT seq FROM hookonce.events WHERE early_key = w.awaits
                UNION ALL
                SELECT seq FROM hookonce.siblings WHERE subject_key = w.awaits AND has_ended
            ) AS sibling, LATERAL (SELECT * FROM hookonce.states WHERE seq = sibling.seq OFFSET 0) AS s
            WHERE s.succeeded AND s.finished_at IS NOT NULL AND s.moved_at > w.moved_at LIMIT 1
        )
    ));
END $$;
CREATE FUNCTION hookonce.wake_due(at bigint, most bigint, lease_lost text, behind bigint, lost_outcome text, most_kept bigint, believed bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
    now bigint := coalesce(at, clock);
    lapsed_by bigint := least(believed, clock);
    due bigint[] := ARRAY(
        SELECT seq FROM hookonce.states WHERE nullif(due_at, woken_for) <= now
        ORDER BY nullif(due_at, woken_for) LIMIT most FOR UPDATE SKIP LOCKED
    );
    lapsed bigint[] := ARRAY(
        SELECT seq FROM hookonce.states WHERE leased_until <= lapsed_by ORDER BY leased_until LIMIT most
        FOR UPDATE SKIP LOCKED
    );
    ahead bigint[] := ARRAY(
        SELECT seq FROM hookonce.states WHERE leased_until > clock AND claimed_by = token AND moved_at > hookonce.moment()
        FOR UPDATE SKIP LOCKED
    );
BEGIN
    IF cardinality(ahead) > 0 THEN
        UPDATE hookonce.states SET leased_until = leased_until - (moved_at - clock), moved_at = clock WHERE seq = ANY (ahead);
    END IF;
    UPDATE hookonce.states SET woken_for = due_at, moved_at = CASE WHEN replays > 0 THEN behind ELSE clock END
    WHERE seq = ANY (due);
    IF cardinality(lapsed) > 0 THEN
        PERFORM hookonce.add_attempts(
            NULL, NULL, most_kept, array_agg(seq), array_agg(token),
            array_agg(CASE WHEN claimed_by = token THEN leased_until - moved_at ELSE 0 END), array_agg(lost_outcome),
            NULL, NULL
        ) FROM hookonce.states WHERE seq = ANY (lapsed) AND (unstarted AND claimed_by = token) IS NOT TRUE;
    END IF;
    UPDATE hookonce.states SET
        stage = 0, token = NULL, leased_until = NULL, last_error = lease_lost,
        attempts = CASE WHEN unstarted AND claimed_by = token THEN attempts - 1 ELSE attempts END,
        lost = CASE WHEN unstarted AND claimed_by = token THEN greatest(lost, 1) ELSE lost + 1 END
    WHERE seq = ANY (lapsed);
    IF greatest(cardinality(due), cardinality(lapsed)) = most THEN
        RETURN 0;
    END IF;
    -- What is due and was skipped is another worker's to wake. Counting it would make this one spin.
    RETURN least(
        (SELECT due_at - now FROM hookonce.states
         WHERE nullif(due_at, woken_for) > now ORDER BY nullif(due_at, woken_for) LIMIT 1),
        (SELECT leased_until - lapsed_by FROM hookonce.states WHERE leased_until > lapsed_by ORDER BY leased_until LIMIT 1)
    );
END $$;
CREATE FUNCTION hookonce.wake_events(seqs bigint[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    clock bigint := hookonce.clock();
BEGIN
    IF cardinality(seqs) > 0 THEN
        UPDATE hookonce.states SET stage = 1, due_at = clock, woken_for = clock,
            moved_at = CASE WHEN woken_for = due_at THEN least(moved_at, clock) ELSE clock END
        WHERE seq = ANY (seqs);
    END IF;
    RETURN cardinality(seqs);
END $$;
CREATE TABLE hookonce.activity (
    minute bigint NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL
);
CREATE TABLE hookonce.attempts (
    seq bigint NOT NULL,
    place bigint NOT NULL,
    started_at bigint NOT NULL,
    duration bigint NOT NULL,
    attempt integer NOT NULL,
    worker text,
    outcome text NOT NULL,
    error text,
    message text
);
CREATE TABLE hookonce.copied_events (
    origin bigint NOT NULL,
    origin_seq bigint NOT NULL,
    own_seq bigint NOT NULL,
    identity bigint NOT NULL,
    state bigint NOT NULL
);
CREATE TABLE hookonce.copied_rows (
    origin bigint NOT NULL,
    key bigint NOT NULL,
    state bigint NOT NULL
);
CREATE TABLE hookonce.copies (
    origin bigint NOT NULL,
    is_moved boolean NOT NULL
);
CREATE TABLE hookonce.counts (
    count bigint NOT NULL,
    stage integer NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE hookonce.events (
    seq bigint NOT NULL,
    received_at bigint NOT NULL,
    size bigint NOT NULL,
    sender_attempt bigint,
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    copy bytea NOT NULL,
    digest bytea NOT NULL,
    window_key text COLLATE pg_catalog."C",
    headers text,
    context text,
    body bytea,
    subject text COLLATE pg_catalog."C",
    early_key bytea,
    version double precision,
    fingerprint bytea
);
ALTER TABLE ONLY hookonce.events ALTER COLUMN body SET COMPRESSION lz4;
CREATE SEQUENCE hookonce.events_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE hookonce.events_seq OWNED BY hookonce.events.seq;
CREATE TABLE hookonce.format (
    version bigint NOT NULL,
    usable_from bigint NOT NULL
);
CREATE TABLE hookonce.gates (
    gate bigint NOT NULL,
    opens_at bigint NOT NULL
);
CREATE TABLE hookonce.handlers (
    seen_at bigint NOT NULL,
    has_parts boolean NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE hookonce.holds (
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    by_copy boolean
);
CREATE TABLE hookonce.inbox (
    number bigint NOT NULL
);
CREATE TABLE hookonce.moves (
    count bigint NOT NULL,
    stage integer NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY hookonce.moves REPLICA IDENTITY FULL;
CREATE VIEW hookonce.queues AS
 SELECT parts.stage,
    parts.source,
    parts.environment,
    parts.type,
    (sum(parts.count))::bigint AS count
   FROM ( SELECT counts.count,
            counts.stage,
            counts.source,
            counts.environment,
            counts.type
           FROM hookonce.counts
        UNION ALL
         SELECT moves.count,
            moves.stage,
            moves.source,
            moves.environment,
            moves.type
           FROM hookonce.moves) parts
  GROUP BY parts.stage, parts.source, parts.environment, parts.type
 HAVING (sum(parts.count) > (0)::numeric);
CREATE TABLE hookonce.shared_parts (
    uses bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    headers text NOT NULL,
    context text NOT NULL
);
CREATE TABLE hookonce.signatures (
    used_at bigint NOT NULL,
    expires_at bigint,
    signed text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL,
    event_key text NOT NULL
);
CREATE TABLE hookonce.totals (
    source text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    last_at bigint NOT NULL,
    horizon bigint,
    streak bigint DEFAULT 0 NOT NULL
);
CREATE TABLE hookonce.type_parts (
    source text NOT NULL COLLATE pg_catalog."C",
    has_parts boolean NOT NULL
);
CREATE TABLE hookonce.unfinished_batches (
    key text NOT NULL COLLATE pg_catalog."C",
    seed text NOT NULL
);
CREATE TABLE hookonce.unfinished_replays (
    key text NOT NULL COLLATE pg_catalog."C",
    began_at bigint NOT NULL
);
CREATE VIEW hookonce.whole_events AS
 SELECT e.seq,
    e.source,
    e.environment,
    e.id,
    e.type,
    e.digest,
    e.fingerprint,
    e.sender_attempt,
    e.body,
    e.subject,
    e.version,
    COALESCE(
        CASE
            WHEN starts_with(e.context, 'shared '::text) THEN ( SELECT shared_parts.headers
               FROM hookonce.shared_parts
              WHERE (shared_parts.key = e.context))
            ELSE NULL::text
        END, e.headers) AS headers,
    COALESCE(
        CASE
            WHEN starts_with(e.context, 'shared '::text) THEN ( SELECT shared_parts.context
               FROM hookonce.shared_parts
              WHERE (shared_parts.key = e.context))
            ELSE NULL::text
        END, e.context) AS context
   FROM hookonce.events e;
CREATE TABLE hookonce.workers (
    seen_at bigint NOT NULL,
    id bigint NOT NULL,
    name text NOT NULL
);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'alkax', 'conflict', 1);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'alkax', 'accepted', 8);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'lemon-squeezy', 'accepted', 1);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'github', 'accepted', 1);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'algebraix', 'accepted', 1);
INSERT INTO hookonce.activity VALUES (1798676520000000, 'alkax', 'rejected', 2);
INSERT INTO hookonce.attempts VALUES (2, 1, 1767225600999800, 200, 1, 'vm:27029', 'failed', 'RuntimeError
  at handle (make_fixtures.py:25)', NULL);
INSERT INTO hookonce.attempts VALUES (3, 1, 1767225600999900, 100, 1, 'vm:27029', 'deferred', NULL, NULL);
INSERT INTO hookonce.attempts VALUES (7, 1, 1767225600999908, 92, 1, 'vm:27029', 'discarded', NULL, 'no such order');
INSERT INTO hookonce.counts VALUES (1, 0, 'alkax', 'live', 'ready');
INSERT INTO hookonce.counts VALUES (1, 6, 'alkax', 'live', 'conflict');
INSERT INTO hookonce.counts VALUES (1, 6, 'alkax', 'live', '');
INSERT INTO hookonce.counts VALUES (1, 0, 'alkax', 'held', 'paused');
INSERT INTO hookonce.counts VALUES (1, 0, 'lemon-squeezy', 'live', 'windowed');
INSERT INTO hookonce.counts VALUES (1, 0, 'github', 'live', 'binary');
INSERT INTO hookonce.counts VALUES (1, 0, 'algebraix', 'live', '');
INSERT INTO hookonce.counts VALUES (1, 1, 'alkax', 'live', 'deferred');
INSERT INTO hookonce.counts VALUES (1, 1, 'alkax', 'live', 'waiting');
INSERT INTO hookonce.counts VALUES (1, 5, 'alkax', 'live', 'dead');
INSERT INTO hookonce.counts VALUES (1, 3, 'alkax', 'live', 'done');
INSERT INTO hookonce.counts VALUES (1, 2, 'alkax', 'live', 'running');
INSERT INTO hookonce.counts VALUES (1, 4, 'alkax', 'live', 'erased');
INSERT INTO hookonce.events VALUES (1, 1767225600000000, 74, NULL, 'alkax', 'live', 'Prêt ✓', 'ready', '\x', '\xcc16660314dc7b548587bc098ba23eab363b0ad04bf7821d6a653b7499155194', NULL, '[]', '{"order":"é 1"}', '\x7b226576656e744964223a20225072c3aa7420e29c93222c202274797065223a20227265616479222c20226d657461223a207b226576656e745f6e616d65223a20227265616479227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (2, 1767225600000000, 76, NULL, 'alkax', 'live', 'waiting', 'waiting', '\x', '\xf492fb672f6ab1c9193edbf8ade69869dace08e68f0beacd688a50c607db2a9e', NULL, '[]', '{}', '\x7b226576656e744964223a202277616974696e67222c202274797065223a202277616974696e67222c20226d657461223a207b226576656e745f6e616d65223a202277616974696e67227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (3, 1767225600000000, 79, NULL, 'alkax', 'live', 'deferred', 'deferred', '\x', '\x2075d7a5832b71a1ec9c36dcf1b1d4e3a0d985abc0dbaeddd99debe0a13ad027', NULL, '[]', '{}', '\x7b226576656e744964223a20226465666572726564222c202274797065223a20226465666572726564222c20226d657461223a207b226576656e745f6e616d65223a20226465666572726564227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (4, 1767225600000000, 76, NULL, 'alkax', 'live', 'running', 'running', '\x', '\xe7af217194af06668a3225874fcdff77fd1968578998868d238f922689758db7', NULL, '[]', '{}', '\x7b226576656e744964223a202272756e6e696e67222c202274797065223a202272756e6e696e67222c20226d657461223a207b226576656e745f6e616d65223a202272756e6e696e67227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (5, 1767225600000000, 67, NULL, 'alkax', 'live', 'done', 'done', '\x', '\x9c45030bb7f96d0d1de66c9439c37a74e18d7008ae15782c21853832c89df361', NULL, '[]', '{}', '\x7b226576656e744964223a2022646f6e65222c202274797065223a2022646f6e65222c20226d657461223a207b226576656e745f6e616d65223a2022646f6e65227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (7, 1767225600000000, 67, NULL, 'alkax', 'live', 'dead', 'dead', '\x', '\x9a220936c5c45c73be2f712be1cf9a5521cb89ff8f921e0433d820bab424aace', NULL, '[]', '{}', '\x7b226576656e744964223a202264656164222c202274797065223a202264656164222c20226d657461223a207b226576656e745f6e616d65223a202264656164227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (9, 1767225600000000, 75, NULL, 'alkax', 'live', 'done', 'conflict', '\x1281d05bc9c5e2c8022a0edaa266e6b8b8ed7e482f838b5bd176446c2c45d44f', '\x1281d05bc9c5e2c8022a0edaa266e6b8b8ed7e482f838b5bd176446c2c45d44f', NULL, '[]', '{}', '\x7b226576656e744964223a2022646f6e65222c202274797065223a2022636f6e666c696374222c20226d657461223a207b226576656e745f6e616d65223a2022636f6e666c696374227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (10, 1767225600000000, 71, NULL, 'alkax', 'live', '', '', '\x4c736b550f2ca09cc6db38fd3802026c8263f62414510df2680dccd79337ee9b', '\x4c736b550f2ca09cc6db38fd3802026c8263f62414510df2680dccd79337ee9b', NULL, '[]', '{}', '\x7b226576656e744964223a2022222c202274797065223a20226e616d656c657373222c20226d657461223a207b226576656e745f6e616d65223a20226e616d656c657373227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (11, 1767225600000000, 73, NULL, 'alkax', 'held', 'paused', 'paused', '\x', '\xe15649b977c625020fe0a21399bc291bbce752556ade570329a4038c4dc42636', NULL, '[]', '{}', '\x7b226576656e744964223a2022706175736564222c202274797065223a2022706175736564222c20226d657461223a207b226576656e745f6e616d65223a2022706175736564227d7d', NULL, NULL, NULL, NULL);
INSERT INTO hookonce.events VALUES (12, 1767225600000000, 79, NULL, 'lemon-squeezy', 'live', '4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a~1185168e38dea4fc95b7e6c5005c065d', 'windowed', '\x', '\x4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a', 'lemon-squeezy
live
4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a', '[]', '{}', '\x7b226576656e744964223a202277696e646f776564222c202274797065223a202277696e646f776564222c20226d657461223a207b226576656e745f6e616d65223a202277696e646f776564227d7d', NULL, NULL, NULL, '\x0c0ce1f3965538d4ceea0a7838536e77a0680000000000000000000000000000');
INSERT INTO hookonce.events VALUES (13, 1767225600000000, 4, NULL, 'github', 'live', 'binary', 'binary', '\x', '\xe9489f37fb3051e9efa1dc916004d7274e7b63975e3209708947267f2393a9be', NULL, '[["x-github-event","binary"],["content-type","text/plain"]]', '{}', '\x00ff0d0a', NULL, NULL, NULL, '\xed5e5c40996ba1d8647d448cfa64fa83685ee9489f37fb3051e9efa1dc916004');
INSERT INTO hookonce.events VALUES (14, 1767225600000000, 70, 3, 'algebraix', 'live', 'third', '', '\x', '\xab96f1fea467880dc3d4d5e27017aa047ab432007882ea27520737e9a689cb17', NULL, '[]', '{}', '\x7b226576656e744964223a20227468697264222c202274797065223a20227468697264222c20226d657461223a207b226576656e745f6e616d65223a20227468697264227d7d', NULL, NULL, NULL, '\x10abc244af5570f5a1810b7af78caf4bc70aab96f1fea467880dc3d4d5e27017');
INSERT INTO hookonce.events VALUES (6, 1767225600000000, 73, NULL, 'alkax', 'live', 'erased', 'erased', '\x', '\x2303bdab7125b739f7ca600d85d5770d8ebcd6716abe5c5895159a7db63ffe4e', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.format VALUES (2, 1);
INSERT INTO hookonce.handlers VALUES (1798676564317976, false, 'alkax', '', 'waiting');
INSERT INTO hookonce.handlers VALUES (1798676564317976, false, 'alkax', '', 'deferred');
INSERT INTO hookonce.handlers VALUES (1798676564317976, false, 'alkax', '', 'done');
INSERT INTO hookonce.handlers VALUES (1798676564317976, false, 'alkax', '', 'erased');
INSERT INTO hookonce.handlers VALUES (1798676564317976, false, 'alkax', '', 'dead');
INSERT INTO hookonce.handlers VALUES (1798676564740612, false, 'alkax', '', 'running');
INSERT INTO hookonce.holds VALUES ('alkax', 'held', NULL);
INSERT INTO hookonce.inbox VALUES (3997792636548191232);
INSERT INTO hookonce.states VALUES (1, 1767225600000000, 74, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'alkax', 'live', 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (9, 1767225600000000, 75, NULL, NULL, NULL, NULL, NULL, 0, 0, 6, 'alkax', 'live', 'conflict', 'conflict', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (10, 1767225600000000, 71, NULL, NULL, NULL, NULL, NULL, 0, 0, 6, 'alkax', 'live', '', 'missing_id', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (11, 1767225600000000, 73, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'alkax', 'held', 'paused', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (12, 1767225600000000, 79, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'lemon-squeezy', 'live', 'windowed', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (13, 1767225600000000, 4, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'github', 'live', 'binary', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (14, 1767225600000000, 70, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 'algebraix', 'live', '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (2, 1767225600000000, 76, NULL, NULL, 1767225650919799, NULL, NULL, 1, 0, 1, 'alkax', 'live', 'waiting', 'RuntimeError
  at handle (make_fixtures.py:25)', NULL, 8792208850558422659, NULL, 1798676564319751, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (3, 1767225600000000, 79, NULL, NULL, 1767225661000000, 1767225601000000, NULL, 0, 0, 1, 'alkax', 'live', 'deferred', NULL, NULL, 8792208850235264007, NULL, 1798676564332166, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (5, 1767225600000000, 67, NULL, NULL, NULL, NULL, 1767225601000000, 1, 0, 3, 'alkax', 'live', 'done', NULL, NULL, 8792208851264726751, NULL, 1798676564339035, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (7, 1767225600000000, 67, NULL, NULL, NULL, NULL, 1767225601000000, 1, 0, 5, 'alkax', 'live', 'dead', 'discarded: no such order', NULL, 8792208850155384391, NULL, 1798676564342522, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (4, 1767225600000000, 76, -7397236996820307199, 1798676565742079, NULL, NULL, NULL, 1, 0, 2, 'alkax', 'live', 'running', NULL, NULL, -7397236996820307199, NULL, 1798676564742079, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.states VALUES (6, 1767225600000000, 73, NULL, NULL, NULL, NULL, 1767225601000000, 1, 0, 4, 'alkax', 'live', 'erased', NULL, NULL, 8792208847182797922, NULL, 1798676564342146, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookonce.totals VALUES ('alkax', 'live', 'accepted', '', 7, 1798676564238352, NULL, 0);
INSERT INTO hookonce.totals VALUES ('alkax', 'live', 'conflict', '', 1, 1798676564247769, NULL, 0);
INSERT INTO hookonce.totals VALUES ('alkax', 'live', 'rejected', 'missing_id', 1, 1798676564252412, NULL, 1);
INSERT INTO hookonce.totals VALUES ('alkax', 'held', 'accepted', '', 1, 1798676564257328, NULL, 0);
INSERT INTO hookonce.totals VALUES ('lemon-squeezy', 'live', 'accepted', '', 1, 1798676564263615, NULL, 0);
INSERT INTO hookonce.totals VALUES ('github', 'live', 'accepted', '', 1, 1798676564268620, 259200000000, 0);
INSERT INTO hookonce.totals VALUES ('algebraix', 'live', 'accepted', '', 1, 1798676564272045, NULL, 0);
INSERT INTO hookonce.totals VALUES ('alkax', 'live', 'rejected', 'bad_signature', 1, 1798676564274416, NULL, 1);
INSERT INTO hookonce.workers VALUES (1798676564317312, 2047095645, 'vm:27029');
INSERT INTO hookonce.workers VALUES (1798676564740188, -1722303452, 'vm:27059');
SELECT pg_catalog.setval('hookonce.events_seq', 14, true);
ALTER TABLE ONLY hookonce.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (minute, source, kind);
ALTER TABLE ONLY hookonce.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (seq, place);
ALTER TABLE ONLY hookonce.copied_events
    ADD CONSTRAINT copied_events_pkey PRIMARY KEY (origin, origin_seq);
ALTER TABLE ONLY hookonce.copied_rows
    ADD CONSTRAINT copied_rows_pkey PRIMARY KEY (origin, key);
ALTER TABLE ONLY hookonce.copies
    ADD CONSTRAINT copies_pkey PRIMARY KEY (origin);
ALTER TABLE ONLY hookonce.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (source, environment, type, stage);
ALTER TABLE ONLY hookonce.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY hookonce.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY hookonce.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (gate);
ALTER TABLE ONLY hookonce.handlers
    ADD CONSTRAINT handlers_pkey PRIMARY KEY (source, environment, type, has_parts);
ALTER TABLE ONLY hookonce.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (source, environment);
ALTER TABLE ONLY hookonce.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY hookonce.shared_parts
    ADD CONSTRAINT shared_parts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY hookonce.signatures
    ADD CONSTRAINT signatures_pkey PRIMARY KEY (signed, source, environment);
ALTER TABLE ONLY hookonce.states
    ADD CONSTRAINT states_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY hookonce.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (source, environment, kind, reason);
ALTER TABLE ONLY hookonce.type_parts
    ADD CONSTRAINT type_parts_pkey PRIMARY KEY (source);
ALTER TABLE ONLY hookonce.unfinished_batches
    ADD CONSTRAINT unfinished_batches_pkey PRIMARY KEY (key);
ALTER TABLE ONLY hookonce.unfinished_replays
    ADD CONSTRAINT unfinished_replays_pkey PRIMARY KEY (key);
ALTER TABLE ONLY hookonce.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX events_early ON hookonce.events USING btree (early_key) WHERE (early_key IS NOT NULL);
CREATE UNIQUE INDEX events_identity ON hookonce.events USING btree (id, source, environment, copy);
CREATE INDEX events_subject ON hookonce.events USING btree (subject, received_at, seq) WHERE (subject IS NOT NULL);
CREATE UNIQUE INDEX events_window ON hookonce.events USING btree (window_key) WHERE (window_key IS NOT NULL);
CREATE INDEX signatures_expiry ON hookonce.signatures USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX states_asleep ON hookonce.states USING btree (NULLIF(due_at, woken_for)) WHERE (NULLIF(due_at, woken_for) IS NOT NULL);
CREATE INDEX states_awaiting ON hookonce.states USING btree (awaits) WHERE (awaits IS NOT NULL);
CREATE INDEX states_blocked ON hookonce.states USING btree (subject_key, type, "position", seq) WHERE ((stage - 0) = 7);
CREATE INDEX states_due ON hookonce.states USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX states_gate ON hookonce.states USING btree (gate) WHERE ((gate IS NOT NULL) AND (token IS NOT NULL));
CREATE INDEX states_leased ON hookonce.states USING btree (leased_until) WHERE (leased_until IS NOT NULL);
CREATE INDEX states_queue ON hookonce.states USING btree (stage, source, type, environment, received_at, seq);
CREATE INDEX states_since ON hookonce.states USING btree (((stage * 1)), source, type, environment, COALESCE(changed_at, received_at)) WHERE ((stage * 1) = ANY (ARRAY[1, 7, 8]));
CREATE INDEX states_succeeded ON hookonce.states USING btree (subject_key, type, "position", seq) WHERE ((succeeded IS NOT NULL) AND (early_key IS NULL));
CREATE INDEX states_unfinished ON hookonce.states USING btree (subject_key, (
CASE
    WHEN (woken_for = due_at) THEN 0
    ELSE stage
END), type, "position", seq) WHERE ((subject_key IS NOT NULL) AND (early_key IS NULL) AND ((stage + 0) = ANY (ARRAY[0, 1, 2, 7])));
CREATE INDEX states_woken ON hookonce.states USING btree (source, type, environment, moved_at, received_at, seq) WHERE COALESCE((woken_for = due_at), false);
CREATE TRIGGER added AFTER INSERT ON hookonce.states REFERENCING NEW TABLE AS came FOR EACH STATEMENT EXECUTE FUNCTION hookonce.note_moves();
CREATE TRIGGER attempts_removed AFTER DELETE ON hookonce.states REFERENCING OLD TABLE AS went FOR EACH STATEMENT EXECUTE FUNCTION hookonce.remove_attempts();
CREATE TRIGGER messages_removed AFTER UPDATE OF body ON hookonce.events FOR EACH ROW WHEN ((new.body IS NULL)) EXECUTE FUNCTION hookonce.remove_messages();
CREATE TRIGGER moved AFTER UPDATE ON hookonce.states REFERENCING OLD TABLE AS went NEW TABLE AS came FOR EACH STATEMENT EXECUTE FUNCTION hookonce.note_moves();
CREATE TRIGGER removed AFTER DELETE ON hookonce.states REFERENCING OLD TABLE AS went FOR EACH STATEMENT EXECUTE FUNCTION hookonce.note_moves();
GRANT USAGE ON SEQUENCE hookonce.events_seq TO PUBLIC;

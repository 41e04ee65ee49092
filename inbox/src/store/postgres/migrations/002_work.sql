-- A worker's turn.

-- Whether a source's types have parts. It has a row only where the built-in profile of its name says otherwise.
CREATE TABLE hookonce.type_parts (
    source    text COLLATE "C" PRIMARY KEY,
    has_parts boolean NOT NULL
);

-- Format 1's code leaves these as they are, so each counts only while its first column matches.
ALTER TABLE hookonce.states
    -- A waiting event is woken while woken_for = due_at. It stays in its stage, apart from the first attempts.
    ADD woken_for bigint,
    -- The others describe a claim while claimed_by = token. It outlasts the token, to show who wrote an ending.
    ADD claimed_by bigint,
    ADD gate bigint,
    ADD moved_at bigint,  -- when it was woken, claimed or done
    ADD unstarted boolean;  -- its handler is not known to have started
-- The planner must not see that these conditions need a due_at, which nullif and coalesce hide. It would read all of
-- states_due instead, in a plan that was made while no event waited.
CREATE INDEX states_asleep ON hookonce.states (nullif(due_at, woken_for)) WHERE nullif(due_at, woken_for) IS NOT NULL;
CREATE INDEX states_woken ON hookonce.states (source, type, environment, moved_at, received_at, seq)
    WHERE coalesce(woken_for = due_at, false);
CREATE INDEX states_gate ON hookonce.states (gate) WHERE gate IS NOT NULL AND token IS NOT NULL;

-- A handler's limits in one environment. A claim locks the row, so that it sees what the last one took.
CREATE TABLE hookonce.gates (
    gate     bigint PRIMARY KEY,
    opens_at bigint NOT NULL
);

-- Unlike clock(), it goes on while a statement waits for a lock.
CREATE FUNCTION hookonce.moment() RETURNS bigint LANGUAGE sql AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;

-- Returns the leases that still held. Transitions that are alike share a statement.
CREATE FUNCTION hookonce.end_claims(
    at bigint, seqs bigint[], tokens bigint[], stages integer[], delays bigint[], refunds boolean[],
    deferrals boolean[], errors text[], awaited bytea[]
) RETURNS TABLE (held_seq bigint, held_token bigint) LANGUAGE plpgsql AS $$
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

-- Wakes what has waited long enough, and makes ready what has outlived its lease. Returns how long it is until the
-- next. `at` stands in for the clock in all but leases, unless it is null. A replayed event is woken as of `behind`.
-- No lease ends that lasts beyond `believed`. One that was claimed at a time yet to come is moved back, as the clock was.
CREATE FUNCTION hookonce.wake_due(
    at bigint, most bigint, lease_lost text, behind bigint, lost_outcome text, most_kept bigint, believed bigint
) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- The queues that have events to claim and no hold. It steps through each index from queue to queue, and over the
-- environments of an unwanted type in one step. It lands on their tails, because what has been claimed stays at
-- their heads until the next vacuum.
CREATE FUNCTION hookonce.survey(unwanted_sources text[], unwanted_types text[], most_with_ages bigint)
RETURNS TABLE (of_source text, of_environment text, of_type text, of_retries boolean, in_parts boolean, oldest bigint)
LANGUAGE plpgsql AS $$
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

-- Claims. The arrays from `asks` on have an item for each queue of each ask. An ask gets its count in all, of which
-- a queue gives at most its share; queues with no share are merged exactly, which has a price for each.
CREATE FUNCTION hookonce.take(
    at bigint, lease bigint, new_token bigint, starting bigint, bytes bigint, large bigint,
    skips_lost boolean, skips_large boolean, skipped bigint[],
    asks integer[], sources text[], environments text[], types text[], of_retries boolean[], counts integer[],
    shares integer[], starts bigint[], gate_keys bigint[], concurrencies integer[], intervals bigint[]
) RETURNS TABLE (
    for_ask integer, taken_seq bigint, taken_type text, taken_size bigint, taken_received_at bigint,
    taken_attempts integer, taken_lost integer, deferred_for bigint, is_unstarted boolean, taken_subject bytea,
    taken_replays integer
) LANGUAGE plpgsql AS $$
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

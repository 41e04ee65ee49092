-- A worker's turn. Where a function takes `at`, that stands in for the clock in all but leases, unless it is null.

CREATE FUNCTION hookonce.clock() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint
$$;

-- Returns the leases that still held. Endings that are alike share a statement.
CREATE FUNCTION hookonce.finish(
    at bigint, seqs bigint[], tokens bigint[], stages integer[], delays bigint[], refunds boolean[],
    deferrals boolean[], errors text[]
) RETURNS TABLE (held_seq bigint, held_token bigint) LANGUAGE plpgsql AS $$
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

-- Makes ready what has waited long enough or outlived its lease. Returns how long it is until the next.
CREATE FUNCTION hookonce.wake(at bigint, most bigint, lease_lost text) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- Whether a route's type takes an event's. Null takes any, and 'a.*' takes 'a' with any further parts.
CREATE FUNCTION hookonce.takes(wanted text, type text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT wanted IS NULL OR wanted = type OR (wanted LIKE '%*' AND starts_with(type || '.', left(wanted, -1)))
$$;

-- The ready queues that have a route and no hold, by the age of their heads. It steps through the index from
-- queue to queue, so a backlog of another type costs one step. It lands on their tails, because what has been
-- claimed stays at their heads until the next vacuum.
CREATE FUNCTION hookonce.ready_queues(
    route_sources text[], route_environments text[], route_types text[], since bigint,
    OUT sources text[], OUT environments text[], OUT types text[]
) LANGUAGE plpgsql AS $$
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

-- Locks the oldest free events of these queues. With a branch a queue and no sorting, the executor merges them
-- as it goes, so it reads and locks no more than it takes.
CREATE FUNCTION hookonce.lock_oldest(
    sources text[], environments text[], types text[], since bigint, most bigint, bytes bigint, never_lost boolean
) RETURNS bigint[] LANGUAGE plpgsql SET enable_sort = off AS $$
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
END $$;

-- It looks at what came from each of `starts` on, and stops at the first that gives something.
CREATE FUNCTION hookonce.claim(
    at bigint, lease bigint, new_token bigint, most bigint, bytes bigint, never_lost boolean,
    route_sources text[], route_environments text[], route_types text[], starts bigint[], most_queues integer
) RETURNS TABLE (
    source text, environment text, id text, type text, headers text, sender_attempt bigint, body bytea,
    seq bigint, context text, received_at bigint, attempts integer, lost integer, deferred_for bigint
) LANGUAGE plpgsql AS $$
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

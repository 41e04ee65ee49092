-- A subject's events: reading them, and blocking, waking and superseding them. `store/subjects.rs` describes each step.
-- Stages: 0 ready, 1 waiting, 2 running, 3 done, 7 blocked.

-- Each of its last three columns is the condition of one index. In a lane, a woken event counts as ready.
CREATE VIEW hookonce.siblings AS
SELECT seq, CASE WHEN woken_for = due_at THEN 0 ELSE stage END AS lane, type, position, token,
    succeeded IS TRUE AS has_succeeded, deferred_at IS NOT NULL AS is_deferred, size,
    subject_key, stage + 0 IN (0, 1, 2, 7) AND early_key IS NULL AS is_unfinished,
    succeeded IS NOT NULL AND early_key IS NULL AS has_ended, stage - 0 = 7 AS is_blocked
FROM hookonce.states;

-- One statement, so that it cannot miss an event that ends meanwhile.
CREATE FUNCTION hookonce.read_siblings(keys bytea[], most_tied bigint) RETURNS SETOF hookonce.siblings LANGUAGE plpgsql AS $$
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

-- Lane by lane, because for a list of lanes the planner may read all of the subject's events.
CREATE FUNCTION hookonce.in_lanes(key bytea, own_type text, lanes integer[]) RETURNS SETOF bigint STABLE LANGUAGE sql AS $$
    SELECT seq FROM unnest(lanes) AS own_lane, LATERAL (
        SELECT seq FROM hookonce.siblings
        WHERE subject_key = key AND is_unfinished AND lane = own_lane AND type = own_type OFFSET 0
    ) AS found
$$;

-- Whether a new event may rely on this one of a crowd. The lock keeps it from ending before the new one is committed.
CREATE FUNCTION hookonce.can_follow(member bigint, key bytea, own_type text) RETURNS boolean STRICT LANGUAGE plpgsql AS $$
DECLARE
    own_lane integer;
BEGIN
    SELECT lane INTO own_lane FROM hookonce.siblings WHERE seq = member FOR SHARE SKIP LOCKED;
    RETURN own_lane IN (0, 7) AND EXISTS (SELECT FROM hookonce.in_lanes(key, own_type, '{0, 2}'));
END $$;

CREATE FUNCTION hookonce.wake_events(seqs bigint[]) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- The lists are JSON. It waits for locks, so it comes before the steps that lock other workers' events.
CREATE FUNCTION hookonce.supersede(at bigint, laters bigint[], type_lists text[], seq_lists text[], most bigint)
RETURNS void LANGUAGE plpgsql AS $$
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

-- It waits for no lock. An event that it cannot lock is not relied on, and the one that it locks cannot end unseen.
CREATE FUNCTION hookonce.hand_over(keys bytea[], firsts bigint[], type_lists text[], most bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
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

-- Wakes the events that await a subject in `keys`, and those of `deferred` whose subject has had a success since their claim.
CREATE FUNCTION hookonce.wake_awaiting(keys bytea[], deferred bigint[], most bigint) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- The length of each range of states_queue is its row in counts plus its rows in moves. Writers only append
-- to moves, so they never wait for each other, and fold() empties it about once a second.

CREATE TABLE hookonce.counts (
    count       bigint NOT NULL,
    stage       integer NOT NULL,
    source      text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,
    type        text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, environment, type, stage)
);

CREATE TABLE hookonce.moves (LIKE hookonce.counts);
-- It has no key, and a publication of all tables would refuse to delete from it.
ALTER TABLE hookonce.moves REPLICA IDENTITY FULL;

CREATE VIEW hookonce.queues AS
SELECT stage, source, environment, type, sum(count)::bigint AS count
FROM (TABLE hookonce.counts UNION ALL TABLE hookonce.moves) AS parts
GROUP BY stage, source, environment, type HAVING sum(count) > 0;

CREATE FUNCTION hookonce.note_moves() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO hookonce.moves SELECT count(*), stage, source, environment, type FROM came GROUP BY 2, 3, 4, 5;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO hookonce.moves SELECT -count(*), stage, source, environment, type FROM went GROUP BY 2, 3, 4, 5;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON hookonce.states REFERENCING NEW TABLE AS came
    EXECUTE FUNCTION hookonce.note_moves();
CREATE TRIGGER moved AFTER UPDATE ON hookonce.states REFERENCING NEW TABLE AS came OLD TABLE AS went
    EXECUTE FUNCTION hookonce.note_moves();
CREATE TRIGGER removed AFTER DELETE ON hookonce.states REFERENCING OLD TABLE AS went
    EXECUTE FUNCTION hookonce.note_moves();

CREATE FUNCTION hookonce.fold() RETURNS void LANGUAGE plpgsql AS $$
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

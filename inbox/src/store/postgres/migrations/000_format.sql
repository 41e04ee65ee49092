-- hookonce's inbox. This applies the migrations that the database lacks, so it is safe to run again.

-- The first key of every advisory lock here is "hko1".
PERFORM pg_advisory_xact_lock(1751871281, 1);

-- Not IF NOT EXISTS, which wants the right to create even what is there.
IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'hookonce') THEN
    CREATE SCHEMA hookonce;
END IF;

IF NOT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'hookonce' AND tablename = 'format') THEN
    CREATE TABLE hookonce.format (
        version     bigint PRIMARY KEY,
        usable_from bigint NOT NULL  -- the oldest format whose code can still use this schema
    );
    INSERT INTO hookonce.format VALUES (0, 0);
END IF;

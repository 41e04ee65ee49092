-- Casts are spelt out, because some drivers take `::` for a parameter.

-- name: schema
CREATE TABLE IF NOT EXISTS hookonce_receipts (
    scope       text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,
    source      text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    minted_id   text,
    digest      text NOT NULL,
    claim       bigint NOT NULL,
    received_at bigint NOT NULL,
    PRIMARY KEY (scope, environment, source, id)
);

-- name: versions_schema
CREATE TABLE IF NOT EXISTS hookonce_versions (
    scope       text COLLATE "C" NOT NULL,
    environment text COLLATE "C" NOT NULL,
    source      text COLLATE "C" NOT NULL,
    subject     text COLLATE "C" NOT NULL,
    newest      text COLLATE "C" NOT NULL,
    ties        text NOT NULL,
    PRIMARY KEY (scope, environment, source, subject)
);

-- name: lock_install
-- IF NOT EXISTS alone fails when two sessions race. The number spells "hookledg".
SELECT 'locked' AS answer FROM pg_advisory_xact_lock(7525356009530156135);

-- name: installed
-- A role that may not create tables is refused even IF NOT EXISTS.
SELECT 'installed' AS answer WHERE to_regclass('hookonce_receipts') IS NOT NULL;

-- name: versions_installed
SELECT 'installed' AS answer WHERE to_regclass('hookonce_versions') IS NOT NULL;

-- name: configure
-- Every setting here ends with the transaction, so a pooler keeps nothing.
SET LOCAL lock_timeout = :milliseconds;

-- name: make_durable
SELECT set_config('synchronous_commit', 'on', true) AS answer WHERE current_setting('synchronous_commit') = 'off';

-- name: claim
-- It does the work of make_durable too, which saves a statement.
INSERT INTO hookonce_receipts (scope, environment, source, id, minted_id, digest, claim, received_at)
VALUES (:scope, :environment, :source, :id, NULLIF(:minted_id, ''), :digest, :claim, :now)
ON CONFLICT DO NOTHING
RETURNING CASE WHEN current_setting('synchronous_commit') <> 'off' THEN 'new'
               WHEN set_config('synchronous_commit', 'on', true) = 'on' THEN 'new' END AS answer;

-- name: read
-- Its own statement, because the row that won a race is not visible to the one that lost.
SELECT concat_ws(' ', claim, received_at, digest, minted_id) AS answer FROM hookonce_receipts
WHERE scope = :scope AND environment = :environment AND source = :source AND id = :id;

-- name: renew
UPDATE hookonce_receipts
SET minted_id = :minted_id, digest = :digest, claim = :claim, received_at = :now
WHERE scope = :scope AND environment = :environment AND source = :source AND id = :id
  AND received_at <= :before;

-- name: lock_version
-- The update waits for the row, and gives it as its last writer left it. So no read_version is needed.
INSERT INTO hookonce_versions (scope, environment, source, subject, newest, ties)
VALUES (:scope, :environment, :source, :subject, '', '')
ON CONFLICT (scope, environment, source, subject) DO UPDATE SET newest = hookonce_versions.newest
RETURNING newest || ' ' || ties AS answer;

-- name: save_version
-- An action may have called `once` for a later event.
UPDATE hookonce_versions SET newest = :newest, ties = :ties
WHERE scope = :scope AND environment = :environment AND source = :source AND subject = :subject AND newest <= :newest;

-- name: format
SELECT CAST(claim AS text) AS answer FROM hookonce_receipts
WHERE scope = '' AND environment = '' AND source = '' AND id = 'format';

-- name: page
SELECT id AS answer FROM (
    SELECT id FROM hookonce_receipts
    WHERE scope = :scope AND environment = :environment AND source = :source AND id > :after
    ORDER BY id LIMIT 1000
) AS page ORDER BY id DESC LIMIT 1;

-- name: prune
WITH pruned AS (
    DELETE FROM hookonce_receipts
    WHERE scope = :scope AND environment = :environment AND source = :source AND id > :after AND id <= :id
      AND received_at < :before
    RETURNING 1
)
SELECT CAST(count(*) AS text) AS answer FROM pruned;

CREATE TABLE IF NOT EXISTS stock (sku TEXT PRIMARY KEY, quantity INTEGER NOT NULL);

CREATE TABLE IF NOT EXISTS returns (
    reference TEXT PRIMARY KEY,  -- Alkax's merchantReference
    sku       TEXT NOT NULL,
    quantity  INTEGER NOT NULL,
    cents     INTEGER NOT NULL,
    state     TEXT NOT NULL DEFAULT 'expected',  -- then received, then approved
    event_key TEXT                               -- the idempotency key of the event that said it arrived
);

-- The outbox.
CREATE TABLE IF NOT EXISTS refunds (
    idempotency_key TEXT PRIMARY KEY,
    reference       TEXT NOT NULL,
    cents           INTEGER NOT NULL,
    sent            INTEGER NOT NULL DEFAULT 0
);

-- One row for each attempt to have an order's address confirmed.
CREATE TABLE IF NOT EXISTS confirmations (
    reference     TEXT PRIMARY KEY,
    order_id      TEXT NOT NULL,
    is_current    INTEGER NOT NULL DEFAULT 1,
    sealed_secret BLOB NOT NULL,  -- AES-256-GCM: the nonce, the ciphertext, the tag
    alkax_id      TEXT,           -- NULL until the creation's response has come
    status        TEXT            -- as Alkax's API last gave it
);
CREATE UNIQUE INDEX IF NOT EXISTS current_confirmation ON confirmations (order_id) WHERE is_current;

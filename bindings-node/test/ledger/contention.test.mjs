// Calls that meet: copies at once, held locks, full pools and lost connections. And the settings for them.
import assert from "node:assert/strict";
import { Discard } from "hookonce";
import { gate, until } from "../waiting.mjs";
import { Broken, effect, POOL_SIZE, request, Sqlite, sourceOf, testEach } from "./rigs.mjs";

const SERVERS = ["postgresql", "mysql"];
const PATIENT = { storeTimeout: 60 };
const strict = sourceOf();

const kindsOf = async (verdicts) => (await Promise.all(verdicts)).map((verdict) => verdict.kind).sort();

/** A first copy whose action stays open until `leave()`, which gives its verdict. */
async function hold(rig, error) {
  const [entered, left] = [gate(), gate()];
  const action = rig.action(function* () {
    yield effect("a");
    entered.open();
    yield left;
    if (error) throw error;
  });
  const verdict = rig.ledger(PATIENT).receive(strict, ...request("a"), action);
  await entered;
  return () => left.open() ?? verdict;
}

testEach("twenty copies at once have one effect", {}, async (rig) => {
  const ledger = rig.ledger(PATIENT);
  const copies = Array.from({ length: 20 }, () => ledger.receive(strict, ...request("a"), rig.apply));
  assert.deepEqual(await kindsOf(copies), ["accepted", ...Array(19).fill("duplicate")]);
  assert.deepEqual(await rig.database.effects(), ["a"]);
});

testEach("batches in opposite orders do not deadlock", { drivers: ["pg", "mysql2"] }, async (rig) => {
  const ids = Array.from({ length: 100 }, (_, number) => String(100 + number));
  const receive = (ids) => rig.ledger(PATIENT).receive(sourceOf("batches"), ...request(ids), rig.apply);
  assert.deepEqual(await kindsOf([ids, ids.toReversed()].map(receive)), ["accepted", "duplicate"]);
  assert.deepEqual(await rig.database.effects(), ids);
});

for (const [error, kinds] of [
  [undefined, ["accepted", "duplicate"]],
  [new Broken(), ["unavailable", "accepted"]],
  [new Discard("no"), ["ignored", "duplicate"]],
]) {
  testEach(`a copy waits until the first is ${kinds[0]}`, { on: SERVERS }, async (rig) => {
    const leave = await hold(rig, error);
    const second = rig.ledger(PATIENT).receive(strict, ...request("a"), rig.apply);
    const waiting = {
      postgresql: "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
      mysql: "information_schema.processlist WHERE db = database() AND info LIKE 'INSERT%'",
    }[rig.database.dialect];
    await until(async () => Number(await rig.database.run(`SELECT count(*) FROM ${waiting}`)));
    assert.deepEqual([(await leave()).kind, (await second).kind], kinds);
  });
}

testEach("a lock wait past the timeout is unavailable", { on: [...SERVERS, "pgbouncer"] }, async (rig) => {
  const leave = await hold(rig);
  const verdict = await rig.ledger({ storeTimeout: 0.3 }).receive(strict, ...request("a"), rig.apply);
  assert.equal((await leave()).kind, "accepted");
  assert.match(verdict.message, /timeout/);
});

testEach("a locked file is unavailable", { on: ["sqlite"] }, async (rig, t) => {
  const other = new Sqlite(rig.database.url).exec("BEGIN IMMEDIATE");
  t.after(() => other.close());
  const verdict = await rig.ledger({ storeTimeout: 0.3 }).receive(strict, ...request("a"), rig.apply);
  assert.match(verdict.message, /timeout/);
});

const POOLS = { drivers: ["pg", "mysql2", "knex"], on: SERVERS };
testEach("a pool with no connection is unavailable, and a late one runs nothing", POOLS, async (rig) => {
  const released = gate();
  let taken = 0;
  const holders = Array.from({ length: POOL_SIZE }, () => rig.transaction(() => ++taken && released));
  await until(() => taken === POOL_SIZE);
  const verdict = await rig.ledger({ storeTimeout: 0.1 }).receive(strict, ...request("a"), rig.apply);
  released.open();
  await Promise.all(holders);
  assert.equal(verdict.message, "the ledger got no connection within its timeout");
  assert.equal((await rig.ledger().receive(strict, ...request("a"), rig.apply)).kind, "accepted");
});

const OWN = ["pg", "mysql2", "function", "knex"];
testEach("a connection lost in the action is unavailable", { drivers: OWN, on: SERVERS }, async (rig) => {
  const action = rig.action(function* () {
    yield effect("a");
    try {
      yield rig.database.dialect === "mysql"
        ? "KILL connection_id()"
        : "SELECT pg_terminate_backend(pg_backend_pid())";
    } catch {}
  });
  assert.equal((await rig.ledger().receive(strict, ...request("a"), action)).kind, "unavailable");
  assert.equal((await rig.ledger().receive(strict, ...request("a"), rig.apply)).kind, "accepted");
  assert.deepEqual(await rig.database.effects(), ["a"]);
});

testEach("a commit that fails is unavailable", { on: ["postgresql"] }, async (rig) => {
  await rig.database.run("ALTER TABLE effects ADD UNIQUE (id) INITIALLY DEFERRED", effect("a"));
  assert.match((await rig.ledger().receive(strict, ...request("a"), rig.apply)).message, /23505/);
  assert.equal(await rig.database.receipts(), 0);
});

testEach("a commit that fails is rolled back", { on: ["sqlite"] }, async (rig) => {
  const table =
    "CREATE TABLE effects (id text UNIQUE, parent DEFAULT 'none' REFERENCES effects (id) DEFERRABLE INITIALLY DEFERRED)";
  await rig.database.run("DROP TABLE effects", table);
  const orphan = rig.action(function* () {
    yield "INSERT INTO effects (id) VALUES ('61')";
  });
  assert.equal((await rig.ledger().receive(strict, ...request("a"), orphan)).kind, "unavailable");
  assert.equal((await rig.ledger().receive(strict, ...request("a"), () => {})).kind, "accepted");
});

testEach("many install at once", {}, async (rig) => {
  await rig.database.run("DROP TABLE hookonce_receipts");
  await Promise.all(Array.from({ length: 8 }, () => rig.ledger(PATIENT).install()));
  assert.equal(await rig.database.receipts(), 0);
});

testEach("prune walks many pages", { drivers: ["pg", "mysql2", "better-sqlite3"] }, async (rig) => {
  const now = Math.floor(Date.now() / 1000);
  const row = (_, id) =>
    `('default', 'default', 'bounded', '${id}', NULL, '', 1, ${now - (id % 5 ? 9000 : 10)}000000)`;
  await rig.database.run(`INSERT INTO hookonce_receipts VALUES ${Array.from({ length: 2500 }, row)}`);
  assert.equal(await rig.ledger().prune({ source: sourceOf("bounded"), before: now - 4000 }), 2000);
  assert.equal(await rig.database.receipts(), 500);
});

const SETTINGS = {
  postgresql: [
    "SET synchronous_commit = off",
    "encode(convert_to(current_setting('synchronous_commit'), 'UTF8'), 'hex')",
    ["off", "on"],
  ],
  mysql: [
    "SET innodb_lock_wait_timeout = 77",
    "hex(if(@@innodb_lock_wait_timeout = 77, 'own', 'short'))",
    ["own", "short"],
  ],
  sqlite: ["PRAGMA synchronous = OFF", "hex((SELECT * FROM pragma_synchronous))", ["0", "2"]],
};
const KEPT = { drivers: ["pg", "mysql2", "better-sqlite3", "knex"], on: Object.keys(SETTINGS) };
testEach("settings are raised for the transaction, and then restored", KEPT, async (rig) => {
  const [lower, show, seen] = SETTINGS[rig.database.dialect];
  const note = `INSERT INTO effects VALUES (${show})`;
  await rig.connected((connection) => rig.execute(connection, lower));
  await rig.ledger().receive(strict, ...request("a"), (_event, tx) => rig.execute(tx, note));
  assert.deepEqual(await rig.database.effects(), seen.slice(1));
  await rig.connected((connection) => rig.execute(connection, note));
  assert.deepEqual(await rig.database.effects(), seen);
});

testEach("a new event takes a round trip fewer than by hand", { drivers: ["pg"] }, async (rig) => {
  const ledger = rig.ledger();
  await ledger.receive(strict, ...request("first"), rig.apply);
  let trips = 0;
  rig.db.once("acquire", (client) => client.connection.on("readyForQuery", () => trips++));
  await ledger.receive(strict, ...request("a"), rig.apply);
  assert.equal(trips, ["BEGIN and the receipt", "the action", "COMMIT"].length);
});

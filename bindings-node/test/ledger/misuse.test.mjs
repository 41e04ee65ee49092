// Mistakes that would lose an effect, and what is said about a failure.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { inspect } from "node:util";
import { ConfigError, Ledger } from "hookonce";
import pg from "pg";
import { alkax, delivery, SECRET } from "../alkax.mjs";
import { openInbox } from "../database.mjs";
import { frameworks, listen } from "../frameworks.mjs";
import { ROOT } from "../processes.mjs";
import { Broken, effect, request, sourceOf, testEach } from "./rigs.mjs";

const strict = sourceOf();
const { event } = strict.judge(...request("a"));
const refusal = (message) => ({ name: "ConfigError", message });

testEach("once outside a transaction is refused", {}, async (rig) => {
  const once = rig.connected(async (connection) => rig.ledger().once(connection, event, rig.apply));
  await assert.rejects(once, refusal(/once needs a transaction/));
  assert.equal(await rig.database.receipts(), 0);
});

const LENDERS = { drivers: ["function", "better-sqlite3", "knex"] };
testEach("receive and handle inside a transaction are refused, and leave it alone", LENDERS, async (rig) => {
  await rig.transaction(async (tx) => {
    await rig.execute(tx, effect("the caller's"));
    const ledger = () => new Ledger(tx === rig.db || tx.raw ? tx : () => tx);
    await assert.rejects(
      async () => ledger().receive(strict, ...request("a"), rig.apply),
      refusal(/already open/),
    );
    await assert.rejects(async () => ledger().handle(event, rig.apply), refusal(/already open/));
  });
  assert.deepEqual(await rig.database.effects(), ["the caller's"]);
});

testEach(
  "one connection for two calls is refused",
  { drivers: ["function"], on: ["postgresql"] },
  async (rig) => {
    const shared = await rig.db();
    const ledger = new Ledger(() => shared);
    const [first, second] = [ledger.handle(event, rig.apply), ledger.handle(event, rig.apply)];
    await assert.rejects(second, refusal(/must open a new one/));
    assert.equal(await first, true);
  },
);

testEach(
  "a driver with no real transaction is refused before a receipt",
  { drivers: ["kysely"] },
  async (rig) => {
    const ledger = new Ledger({ ...rig.db, transaction: rig.connected });
    await assert.rejects(ledger.handle(event, rig.apply), refusal(/autocommit/));
    assert.equal(await rig.database.receipts(), 0);
  },
);

testEach(
  "a driver that hides a rollback does not get an event accepted",
  { drivers: ["kysely"] },
  async (rig) => {
    const ledger = new Ledger({ ...rig.db, transaction: (work) => rig.transaction(work).catch(() => {}) });
    await assert.rejects(
      ledger.handle(event, () => Promise.reject(new Broken())),
      Broken,
    );
  },
);

testEach("an action that ends Knex's transaction is not accepted", { drivers: ["knex"] }, async (rig) => {
  const verdict = await rig.ledger().receive(strict, ...request("a"), (_event, trx) => trx.rollback());
  assert.match(verdict.message, /ended inside the action/);
  assert.equal(await rig.database.receipts(), 0);
});

testEach("a failed query that the action did not await is not accepted", { drivers: ["pg"] }, async (rig) => {
  const action = (_event, tx) => void tx.query("SELECT * FROM nowhere").catch(() => {});
  assert.match((await rig.ledger().receive(strict, ...request("a"), action)).message, /caught an SQL error/);
});

const SYNCHRONOUS = { drivers: ["better-sqlite3", "function"], on: ["sqlite"] };
testEach("an action that would not finish in the transaction gets no receipt", SYNCHRONOUS, async (rig) => {
  const later = async () => {
    await null;
    throw new Broken();
  };
  function* lazily() {}
  for (const action of [later, () => later(), lazily, () => lazily(), undefined]) {
    await assert.rejects(rig.ledger().receive(strict, ...request("a"), action), ConfigError);
    await assert.rejects(rig.ledger().handle(event, action), ConfigError);
    await rig.transaction(async (tx) =>
      assert.throws(() => rig.ledger().once(tx, event, action), ConfigError),
    );
  }
  assert.equal(await rig.database.receipts(), 0);
});

testEach(
  "once is done within better-sqlite3's own transaction",
  { drivers: ["better-sqlite3"] },
  async (rig) => {
    const run = rig.db.transaction(() => rig.ledger().once(rig.db, event, rig.apply));
    assert.deepEqual([run(), run(), await rig.database.effects()], [true, false, ["a"]]);
  },
);

test("a wrong set-up names its fix", async () => {
  const ledger = new Ledger(assert.fail);
  for (const [make, message] of [
    [() => new Ledger(new pg.Client()), /one connection/],
    [() => new Ledger("postgresql://user:hunter2@localhost/app"), /^a ledger takes(?!.*hunter2)/],
    [() => new Ledger(undefined), /a ledger takes/],
    [() => new Ledger({ dialect: "oracle", transaction() {}, query() {} }), /dialect/],
    [() => new Ledger(() => ({})).install(), /must give a connection/],
    [() => new Ledger(assert.fail, { scope: "" }), /scope/],
    [() => new Ledger(assert.fail, { storeTimeout: 0 }), /storeTimeout/],
    [() => new Ledger(assert.fail, { timeout: 1 }), /no option "timeout"/],
    [() => ledger.receive(strict, ...request("a"), () => {}, { context: {} }), /"context"/],
    [() => ledger.handle({ id: "a" }, () => {}), /the event of a verdict/],
    [() => ledger.once(new pg.Pool(), event, () => {}), /a pool has none/],
    [() => ledger.prune({ source: "strict", before: 0 }), /Source itself/],
    [() => ledger.prune({ source: strict }), /needs `before`/],
    [() => ledger.prune({ source: strict, before: Date.now() }), /not milliseconds/],
  ]) {
    await assert.rejects(async () => make(), refusal(message));
  }
});

test("a forged delivery takes no connection", async () => {
  const ledger = new Ledger(assert.fail, { logger: {} });
  assert.equal((await ledger.receive(alkax, Buffer.from("{}"), delivery()[1], assert.fail)).kind, "rejected");
});

const ONE = { drivers: ["better-sqlite3"] };
testEach("a failure reaches onError whole, and the log without its message", ONE, async (rig) => {
  const told = [];
  const onError = async (error, event) => told.push([error.message, event?.id]) && Promise.reject(error);
  const refuse = () => {
    throw new Broken(SECRET);
  };
  const verdicts = [await rig.ledger({ onError }).receive(alkax, ...delivery(), refuse)];
  rig.db = refuse;
  verdicts.push(await rig.ledger({ onError }).receive(alkax, ...delivery(), () => {}));
  assert.deepEqual(told, [
    [SECRET, "evt_1"],
    [SECRET, undefined],
  ]);
  assert.match(rig.logged[0], /Broken\n +at .*refuse/);
  assert.ok(!inspect([rig.logged, verdicts]).includes(SECRET));
});

testEach("a handler that runs again has one effect", ONE, async (rig, t) => {
  const { inbox } = await openInbox(t, { retryDelay: 0 });
  const runs = [];
  inbox.on(alkax, async (job) => {
    runs.push(await rig.ledger().handle(job, (job, tx) => tx.exec(effect(`attempt ${job.attempt}`))));
    if (runs.length === 1) throw new Broken();
  });
  await inbox.receive(alkax, ...delivery());
  while (runs.length < 2) await inbox.drain();
  assert.deepEqual([runs, await rig.database.effects()], [[true, false], ["attempt 1"]]);
});

test("importing hookonce loads no driver", () => {
  const code =
    'require("hookonce"); console.log(Object.keys(require.cache).filter((path) => path.includes("node_modules")))';
  assert.equal(execFileSync(process.execPath, ["-e", code], { cwd: ROOT }).toString(), "[]\n");
});

for (const [name, framework] of Object.entries(frameworks)) {
  testEach(`${name} answers from a ledger`, { drivers: ["pg"], on: ["postgresql"] }, async (rig, t) => {
    let attempts = 0;
    const action = async (event, tx) => {
      await tx.query(effect(event.id));
      if (++attempts === 1) throw new Broken();
    };
    const client = await listen(t, framework, framework.receiver(rig.ledger(), alkax, { action }));
    const statuses = [];
    for (const sent of [
      delivery(),
      delivery(),
      delivery(),
      delivery("evt_1", { changed: true }),
      ["{}", delivery()[1]],
    ]) {
      statuses.push(await client.status(...sent));
    }
    assert.deepEqual(statuses, [503, 200, 200, 422, 401]);
    assert.deepEqual(await rig.database.effects(), ["evt_1"]);
    assert.equal(rig.logged.length, 3);
  });
}

const PG = { drivers: ["pg"], on: ["postgresql"] };
testEach("a pooled client is refused only if its transaction was never ended", PG, async (rig) => {
  const leave = async (...unawaited) => {
    const client = await rig.db.connect();
    await client.query("BEGIN");
    for (const text of unawaited) client.query(text);
    client.release();
  };
  await leave();
  await assert.rejects(rig.ledger().handle(event, rig.apply), refusal(/already open/));
  await leave("ROLLBACK");
  assert.equal(await rig.ledger().handle(event, rig.apply), true);
});

// Fails in every way with marked values, and prints each outcome as people would. See `fail.py`.
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { inspect } from "node:util";
import Database from "better-sqlite3";
import { Defer, Discard, Inbox, Ledger, Profile, Source } from "hookonce";
import pg from "pg";
import { frameworks, listen } from "../../bindings-node/test/frameworks.mjs";

const given = await json(process.stdin);
const { secret: SECRET, payload: PAYLOAD, url: URL } = given;
const logger = { debug: console.log, info: console.log, warn: console.log, error: console.log };
const isPostgres = URL.includes("://");
const connect = (url) =>
  isPostgres ? new pg.Pool({ connectionString: url, allowExitOnIdle: true }) : new Database(url);
const query = (db, sql) => (isPostgres ? db.query(sql) : db.exec(sql));

function print(value) {
  const shown = inspect(value, {
    depth: null,
    showHidden: true,
    maxArrayLength: null,
    maxStringLength: null,
  });
  console.log(shown, JSON.stringify(value), `${value}`, value?.reply?.headers, `${value?.reply?.body}`);
}

const show = (call) => Promise.resolve().then(call).then(print, print);

function fail() {
  throw new Error(`${SECRET} ${PAYLOAD}`);
}

function signed(eventId, type = "any") {
  const { body, headers } = alkax.sign(Buffer.from(JSON.stringify({ eventId, type, [PAYLOAD]: PAYLOAD })));
  return [body, headers];
}

const camelCased = ({ max_body: maxBody, public_url: publicUrl, ...rest }) => ({
  maxBody,
  publicUrl,
  ...rest,
});

async function misconfigure() {
  for (const [profile, options] of given.wrong_sources)
    await show(() => new Source(profile, camelCased(options)));
  for (const text of given.wrong_profiles) await show(() => Profile.fromToml(text));
  for (const url of given.wrong_urls) {
    await show(() => new Inbox(url, { storeTimeout: 5, logger }).receive(alkax, ...signed("unreachable")));
  }
  const [body, headers] = signed("misused");
  for (const wrong of [PAYLOAD, { [PAYLOAD]: SECRET }, [SECRET], Buffer.from(SECRET)]) {
    await show(() => new Source("alkax", Array.isArray(wrong) ? wrong : SECRET));
    await show(() => alkax.judge(wrong, headers));
    await show(() => alkax.judge(body, wrong));
    await show(() => alkax.sign(wrong));
    await show(() => alkax.decide(wrong, wrong));
    await show(() => inbox.receive(wrong, body, headers));
    await show(() => Profile.fromToml(wrong));
    for (const option of ["secret", "now", "context"]) {
      await show(() => inbox.receive(alkax, Buffer.alloc(0), headers, { [option]: wrong }));
    }
  }
  await show(() => new Ledger(URL));
  await show(() => new Ledger({ password: SECRET }));
}

async function deliver() {
  for (const [profile, options, hex, headers, call] of given.deliveries) {
    const [source, body] = [new Source(profile, camelCased(options)), Buffer.from(hex, "hex")];
    print(source);
    await show(() => source.diagnose(body, headers, call));
    await show(() => inbox.receive(source, body, headers, call));
    await show(() => ledger.receive(source, body, headers, print, call));
  }
}

/** The database quotes the value in its error. */
const misuseSql = (_event, tx) => query(tx, `SELECT "${PAYLOAD}".x`);
const rollBack = (_event, tx) => query(tx, "ROLLBACK");
const failAsync = async () => fail();

function discard() {
  throw new Discard("unwanted");
}

function defer() {
  throw Object.assign(new Defer(), { cause: PAYLOAD });
}

async function work() {
  const outstay = ({ signal }) => once(signal, "abort").then(fail);
  const parse = (event) => JSON.parse(`${PAYLOAD}${event.body}`);
  const handlers = [fail, failAsync, discard, defer, print, parse];
  const quick = { maxAttempts: 2, retryDelay: 0.001 };
  const worker = new Inbox(URL, { ...quick, onError: fail, onDead: failAsync, logger });
  for (const [number, handler] of [...handlers, (event) => ledger.handle(event, misuseSql)].entries()) {
    worker.on(alkax, `handled-${number}`, handler);
    await show(() => worker.receive(alkax, ...signed(`handled-${number}`, `handled-${number}`)));
  }
  await show(() => worker.drain({ concurrency: 8 }));
  await show(() => worker.drain({ concurrency: 8, now: Date.now() / 1000 + 60, around: fail }));
  await worker.close();
  const impatient = new Inbox(URL, { handlerTimeout: 0.05, logger }).on(alkax, "slow", outstay);
  print([await impatient.receive(alkax, ...signed("slow", "slow")), await impatient.drain()]);
  await impatient.close();
  await show(() => worker.receive(alkax, ...signed("closed")));
  for (const action of [fail, misuseSql, rollBack, discard, defer, failAsync]) {
    await show(() => ledger.receive(alkax, ...signed(action.name), action));
  }
  await show(() => new Ledger(fail, { logger }).receive(alkax, ...signed("no connection"), print));
}

async function serve() {
  const routes = [
    [inbox, new Source("alkax", { secret: `${SECRET}-other` })],
    [inbox, new Source("alkax", { secret: SECRET, maxBody: 10 })],
    [inbox, new Source("algebraix", { token: SECRET })],
    [inbox, fail],
    [inbox, () => SECRET],
    [inbox, new Source("alkax-callback"), { secret: fail }],
    [inbox, new Source("alkax-callback"), { secret: () => ` ${SECRET}` }],
    [inbox, alkax, { context: () => ({ body: [PAYLOAD] }) }],
    [ledger, alkax, { action: misuseSql }],
  ];
  for (const framework of Object.values(frameworks)) {
    const [answers, stops] = [[], []];
    for (const route of routes) {
      const { send } = await listen(
        { after: (stop) => stops.push(stop) },
        framework,
        framework.receiver(...route),
      );
      answers.push(await send(...signed("served"), { path: `/hook/acme?token=${SECRET}` }));
    }
    for (const stop of stops) stop();
    console.log("statuses", answers.map(({ status }) => status).join(" "), answers);
  }
}

async function operate() {
  print([inbox, ledger, alkax.sign(Buffer.from(PAYLOAD)), await inbox.stats(), await inbox.metrics()]);
  const records = [...(await inbox.list({ limit: 1000 })), ...(await inbox.list({ state: "quarantined" }))];
  for (const { source, id, environment, state } of records) {
    const record = await inbox.get(source, id, { environment, state });
    print(record);
    await show(() => typeof record.event.json());
  }
  await query(connect(URL), given.break_inbox);
  await show(() => inbox.receive(alkax, ...signed("refused")));
}

const alkax = new Source("alkax", { secret: SECRET });
const inbox = new Inbox(URL, { storeTimeout: 60, logger });
const ledger = new Ledger(connect(given.ledger), { storeTimeout: 60, onError: fail, logger });
await ledger.install();
for (const part of [misconfigure, deliver, work, serve, operate]) await part();
await inbox.close();

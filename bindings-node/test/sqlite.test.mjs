// The inbox's file under outside interference. Python stands in for other programs: Node 20 has no SQLite.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { alkax, delivery } from "./alkax.mjs";
import { accept, openInbox, scratchPath } from "./database.mjs";
import { start, startScript } from "./processes.mjs";
import { until } from "./waiting.mjs";

const CONNECT = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1], timeout=60, isolation_level=None)";

test("a locked database gives unavailable while the event loop runs, and then works again", async (t) => {
  const { inbox, url, logged } = await openInbox(t, { url: scratchPath("inbox.db"), storeTimeout: 0.5 });
  await until(async () => (await accept(inbox, "evt_0"))[0] !== "unavailable");
  const lock = `${CONNECT}; db.execute("BEGIN IMMEDIATE"); print("locked", flush=True); sys.stdin.read()`;
  const locker = start(t, "python3", ["-c", lock, url]);
  await locker.printed("locked");

  let turned = false;
  setImmediate(() => (turned = true));
  const verdict = await inbox.receive(alkax, ...delivery());
  assert.deepEqual([verdict.kind, verdict.status, turned], ["unavailable", 503, true]);
  assert.ok(logged.some((line) => line.startsWith("error") && line.includes(verdict.message)));

  locker.stdin.end();
  await until(async () => (await accept(inbox, "evt_1"))[0] !== "unavailable");
  assert.equal((await inbox.stats()).pending, 2);
});

test("a full disk gives unavailable, and then works again", {
  skip: process.platform !== "linux",
}, async (t) => {
  const script = `
    import { createInterface } from "node:readline";
    for await (const id of createInterface(process.stdin)) {
      console.log(id, (await inbox.receive(alkax, ...delivery(id, { data: "x".repeat(2e6) }))).kind);
    }`;
  const child = startScript(t, scratchPath("inbox.db"), { storeTimeout: 30 }, script);
  const limitFiles = (bytes) =>
    execFileSync("python3", [
      "-c",
      `from resource import *; prlimit(${child.pid}, RLIMIT_FSIZE, (${bytes}, -1))`,
    ]);
  const send = async (id) => {
    const seen = child.lines.length;
    child.stdin.write(`${id}\n`);
    return until(() => child.lines[seen]);
  };
  assert.equal(await send("evt_1"), "evt_1 accepted");
  limitFiles(1_000_000);
  assert.equal(await send("evt_2"), "evt_2 unavailable");
  limitFiles(-1);
  assert.equal(await send("evt_2"), "evt_2 accepted");
});

test("a careless look at the file, then SIGKILL, loses nothing that was acknowledged", async (t) => {
  const url = scratchPath("inbox.db");
  // Closing any descriptor of a file drops the process's POSIX locks. Another program would then think
  // itself the last user, and delete the live write-ahead log.
  const look = `${CONNECT}; db.execute("SELECT * FROM sqlite_master").fetchall(); db.close()`;
  const script = `
    import { execFileSync } from "node:child_process";
    import { readFileSync } from "node:fs";
    const url = ${JSON.stringify(url)};
    for (let n = 0; n < 30; n++) {
      console.log((await inbox.receive(alkax, ...delivery("evt_" + n))).kind);
      if (n !== 9) continue;
      for (const suffix of ["", "-shm", "-wal"]) readFileSync(url + suffix);
      execFileSync("python3", ["-c", ${JSON.stringify(look)}, url]);
    }
    process.kill(process.pid, "SIGKILL");`;
  const child = startScript(t, url, { storeTimeout: 60 }, script);
  assert.deepEqual([await child.ended, child.lines], ["SIGKILL", Array(30).fill("accepted")]);
  const { inbox } = await openInbox(t, { url });
  assert.equal((await inbox.stats()).pending, 30);
});

test("a child process does not inherit the inbox's locks", async (t) => {
  const url = scratchPath("inbox.db");
  const script = `
    import { execFileSync } from "node:child_process";
    await inbox.receive(alkax, ...delivery());
    console.log(execFileSync("ls", ["-l", "/dev/fd/"], { encoding: "utf8" }));`;
  const child = startScript(t, url, { storeTimeout: 60 }, script);
  assert.equal(await child.ended, 0);
  assert.doesNotMatch(child.lines.join(), /inbox\.db/);
});

test("an inbox in memory is its own", async (t) => {
  for (let n = 0; n < 2; n++) {
    const { inbox } = await openInbox(t, { url: ":memory:" });
    assert.deepEqual(await accept(inbox, "evt_1", "evt_1"), ["accepted", "duplicate"]);
  }
});

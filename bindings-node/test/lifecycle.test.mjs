// The inbox inside a real process: exit, signals, threads, and workers that die or stall.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { alkax } from "./alkax.mjs";
import { accept, inboxUrl, openInbox, scratchPath, stateOf } from "./database.mjs";
import { startScript } from "./processes.mjs";
import { until } from "./waiting.mjs";

const PATIENT = { storeTimeout: 60 };

/** A worker whose handler waits until its input ends. */
const WAITING_WORKER = `
  inbox.on(alkax, async (event) => {
    event.signal.onabort = () => console.log("aborted");
    console.log("started");
    for await (const _ of process.stdin);
  });
  const running = inbox.run();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => console.log("stopping"));
  await running;`;

test("a pending receive keeps a script alive, and an idle inbox does not", async (t) => {
  const script = `inbox.receive(alkax, ...delivery()).then(({ kind }) => console.log(kind));`;
  const child = startScript(t, await inboxUrl(), PATIENT, script);
  assert.deepEqual([await child.ended, child.lines, child.errors()], [0, ["accepted"], ""]);
});

test("a script that ends after start lets its running handler finish and be recorded", async (t) => {
  const { inbox, url } = await openInbox(t);
  await accept(inbox, "evt_1");
  const script = `
    const alive = setInterval(() => {}, 1000);
    inbox.on(alkax, () => clearInterval(alive)).start();`;
  assert.equal(await startScript(t, url, {}, script).ended, 0);
  assert.equal(await stateOf(inbox, "evt_1"), "done");
});

test("process.exit in the midst of work is a clean exit", async (t) => {
  const script = `
    inbox.on(alkax, () => {}).start();
    for (let n = 0; ; n++) {
      inbox.stats();
      inbox.receive(alkax, ...delivery("evt_" + n));
      if (n === 50) process.exit(7);
      await inbox.receive(alkax, ...delivery("other_" + n));
    }`;
  const child = startScript(t, await inboxUrl(), PATIENT, script);
  assert.deepEqual([await child.ended, child.errors()], [7, ""]);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  test(`${signal} stops run and lets the running handler finish`, async (t) => {
    const { inbox, url } = await openInbox(t);
    await accept(inbox, "evt_1");
    const child = startScript(t, url, {}, WAITING_WORKER);
    await child.printed("started");
    child.kill(signal);
    await child.printed("stopping");
    await accept(inbox, "evt_2");
    child.stdin.end();
    assert.equal(await child.ended, 0);
    assert.deepEqual([await stateOf(inbox, "evt_1"), await stateOf(inbox, "evt_2")], ["done", "pending"]);
  });
}

test("a second Ctrl-C ends the process without waiting", async (t) => {
  const { inbox, url } = await openInbox(t);
  await accept(inbox, "evt_1");
  const child = startScript(t, url, {}, WAITING_WORKER);
  await child.printed("started");
  child.kill("SIGINT");
  await child.printed("stopping");
  child.kill("SIGINT");
  assert.equal(await child.ended, "SIGINT");
});

test("threads that are terminated in the midst of work crash nothing, and give up their events", async (t) => {
  const url = await inboxUrl();
  const thread = `
    (async () => {
      const { parentPort, threadId, workerData } = await import("node:worker_threads");
      const { Inbox } = await import("hookonce");
      const { alkax, delivery } = await import(workerData.alkax);
      const inbox = new Inbox(workerData.url, { lease: 1, storeTimeout: 60, logger: {} });
      inbox.on(alkax, () => new Promise(() => parentPort.postMessage("busy"))).start();
      for (let n = 0; n < 200; n++) {
        await Promise.all([inbox.stats(), inbox.receive(alkax, ...delivery(threadId + "_" + n))]);
      }
    })();`;
  const workerData = { url, alkax: import.meta.resolve("./alkax.mjs") };
  const script = `
    import { once } from "node:events";
    import { Worker } from "node:worker_threads";
    for (let round = 0; round < 4; round++) {
      const thread = new Worker(${JSON.stringify(thread)}, { eval: true, workerData: ${JSON.stringify(workerData)} });
      await once(thread, "message");
      await thread.terminate();
    }
    inbox.on(alkax, () => {}).start();
    for (let stats = await inbox.stats(); stats.pending + stats.running > 0; stats = await inbox.stats()) {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    console.log((await inbox.stats()).dead + " dead");`;
  const child = startScript(t, url, {}, script);
  assert.deepEqual([await child.ended, child.lines], [0, ["0 dead"]], child.errors());
});

test("the inbox works while every thread of libuv's pool is stuck", async (t) => {
  const pipe = scratchPath("pipe");
  execFileSync("mkfifo", [pipe]);
  const script = `
    import { open } from "node:fs";
    for (let n = 0; n < 8; n++) open(${JSON.stringify(pipe)}, () => {});
    const { kind } = await inbox.receive(alkax, ...delivery());
    console.log(kind, String(await inbox.on(alkax, () => {}).drain()), String((await inbox.stats()).done));`;
  await startScript(t, await inboxUrl(), PATIENT, script).printed("accepted 1 1");
});

test("copies that reach a new inbox through eight processes at once are accepted once", async (t) => {
  const url = await inboxUrl();
  const script = `
    const copies = [1, 2, 3].map(() => inbox.receive(alkax, ...delivery()));
    for (const { kind } of await Promise.all(copies)) console.log(kind);`;
  const children = Array.from({ length: 8 }, () => startScript(t, url, PATIENT, script));
  await Promise.all(children.map((child) => child.ended));
  const kinds = children.flatMap((child) => child.lines).sort();
  assert.deepEqual(kinds, ["accepted", ...Array(23).fill("duplicate")]);
});

test("a handler that blocks the event loop keeps its lease", async (t) => {
  const { inbox, url } = await openInbox(t);
  await accept(inbox, "evt_1");
  const script = `
    inbox.on(alkax, () => {
      console.log("started");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 7000);
    });
    await inbox.drain();`;
  const child = startScript(t, url, { lease: 3 }, script);
  await child.printed("started");
  let taken = 0;
  inbox.on(alkax, () => taken++).start();
  assert.equal(await child.ended, 0);
  const { state, attempts } = await inbox.get(alkax, "evt_1");
  assert.deepEqual([state, attempts, taken], ["done", 1, 0]);
});

test("a killed worker's event is taken over", async (t) => {
  const { inbox, url } = await openInbox(t);
  await accept(inbox, "evt_1");
  const child = startScript(t, url, { lease: 1 }, WAITING_WORKER);
  await child.printed("started");
  child.kill("SIGKILL");
  inbox.on(alkax, () => {}).start();
  await until(async () => (await stateOf(inbox, "evt_1")) === "done");
  assert.equal((await inbox.get(alkax, "evt_1")).attempts, 2);
});

test("a paused worker that wakes after a takeover is told, and its result is refused", async (t) => {
  const { inbox, url } = await openInbox(t, { maxAttempts: 2 });
  await accept(inbox, "evt_1");
  const child = startScript(t, url, { lease: 2 }, WAITING_WORKER);
  await child.printed("started");
  // Stopped inside a transaction, the child would hold SQLite's one write lock, and nobody could take over.
  const { inbox: probe } = await openInbox(t, { url, storeTimeout: 1 });
  await until(() => {
    child.kill("SIGSTOP");
    const writes = probe.pause("another-source").then(() => true);
    return writes.catch(() => void child.kill("SIGCONT"));
  });
  inbox.on(alkax, () => Promise.reject(new RangeError())).start();
  await until(async () => (await stateOf(inbox, "evt_1")) === "dead");
  child.kill("SIGCONT");
  await child.printed("aborted");
  child.stdin.end();
  child.kill("SIGTERM");
  assert.equal(await child.ended, 0);
  assert.equal(await stateOf(inbox, "evt_1"), "dead");
});

test("an event whose handler ends the process becomes dead, and its neighbours are worked", async (t) => {
  const { inbox, url } = await openInbox(t);
  await accept(inbox, "poison", "evt_1", "evt_2");
  const script = `await inbox.on(alkax, (event) => event.id === "poison" && process.exit(9)).run();`;
  let child;
  await until(async () => {
    if (child?.exitCode !== null) child = startScript(t, url, { lease: 0.5, maxAttempts: 2 }, script);
    const { pending, running } = await inbox.stats();
    return pending + running === 0;
  });
  const states = await Promise.all(["poison", "evt_1", "evt_2"].map((id) => stateOf(inbox, id)));
  assert.deepEqual(states, ["dead", "done", "done"]);
});

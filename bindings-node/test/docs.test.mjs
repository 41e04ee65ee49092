// Runs the snippets of docs/node.md, each as the file that its first line names.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { delivery, SECRET } from "./alkax.mjs";
import { inboxUrl, scratchPath } from "./database.mjs";
import { ROOT, start } from "./processes.mjs";
import { until } from "./waiting.mjs";

const project = scratchPath("project");
const page = readFileSync(join(ROOT, "docs/node.md"), "utf8");

function write(name, text) {
  mkdirSync(dirname(join(project, name)), { recursive: true });
  writeFileSync(join(project, name), text);
}

write("package.json", '{ "type": "module" }');
for (const [, name, code] of page.matchAll(/^```js\n\/\/ (\S+)\n(.*?)^```/gms)) write(name, code);
symlinkSync(join(ROOT, "node_modules"), join(project, "../node_modules"));
mkdirSync(join(project, "node_modules"));
symlinkSync(ROOT, join(project, "node_modules/hookonce"));
// Next.js's part, which is to call a route with a Request.
write(
  "next.mjs",
  `import { serve } from "@hono/node-server";
  import { POST } from "./app/webhooks/alkax/route.js";
  serve({ fetch: POST, port: process.env.PORT, hostname: "127.0.0.1" });`,
);

function run(t, file, variables) {
  const env = { ALKAX_SECRET: SECRET, ...variables };
  return start(t, process.execPath, [file], { cwd: project, env });
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

for (const file of ["express.mjs", "fastify.mjs", "hono.mjs", "next.mjs"]) {
  test(`${file} accepts a delivery, and the worker handles it`, async (t) => {
    const variables = { HOOKONCE_DB: await inboxUrl(), PORT: await freePort() };
    const app = run(t, file, variables);
    const worker = run(t, "worker.mjs", variables);
    const [body, headers] = delivery();
    const response = await until(() => {
      assert.equal(app.exitCode, null, app.errors());
      const url = `http://127.0.0.1:${variables.PORT}/webhooks/alkax`;
      return fetch(url, { method: "POST", body, headers }).catch(() => null);
    });
    assert.equal(response.status, 200);
    await worker.printed("restocking for evt_1");
    worker.kill("SIGINT");
    assert.equal(await worker.ended, 0);
  });
}

test("the example of a test passes", async (t) => {
  const child = run(t, "restock.test.mjs", { HOOKONCE_DB: ":memory:" });
  await child.printed("restocking for evt_1");
  assert.equal(await child.ended, 0, child.lines.join("\n"));
});

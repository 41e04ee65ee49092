import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Inbox } from "hookonce";
import { alkax, delivery } from "./alkax.mjs";

const folder = mkdtempSync(join(tmpdir(), "hookonce-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** A path in a new, empty folder. */
export function scratchPath(name) {
  return join(mkdtempSync(join(folder, "test-")), name);
}

let server;

/** Puts this process's inboxes on that PostgreSQL server, in a database each. */
export function usePostgres(url) {
  server = url;
}

export function psql(url, input) {
  return execFileSync("psql", [url, "-XqAt", "-v", "ON_ERROR_STOP=1"], { input, encoding: "utf8" }).trim();
}

const databases = [];
process.on("exit", () => {
  if (databases.length > 0)
    psql(server, databases.map((name) => `DROP DATABASE "${name}" (FORCE);`).join(""));
});

/** The URL of a new, empty inbox. Tests that are about SQLite itself use `scratchPath`. */
export async function inboxUrl() {
  if (!server) return scratchPath("inbox.db");
  const [url, name] = [new URL(server), `test_${randomUUID()}`];
  psql(server, `CREATE DATABASE "${name}"`);
  databases.push(name);
  url.pathname = name;
  return url.href;
}

/** An inbox that closes with the test, and the lines that it logs. */
export async function openInbox(t, { url, ...options } = {}) {
  url ??= await inboxUrl();
  const logged = [];
  const levels = ["debug", "info", "warn", "error"];
  const logger = Object.fromEntries(
    levels.map((level) => [level, (text) => logged.push(`${level}: ${text}`)]),
  );
  const inbox = new Inbox(url, { logger, ...options });
  t.after(() => inbox.close());
  return { inbox, url, logged };
}

/** Receives an Alkax event for each id, and gives the verdicts' kinds. */
export async function accept(inbox, ...ids) {
  const kinds = [];
  for (const id of ids) kinds.push((await inbox.receive(alkax, ...delivery(id))).kind);
  return kinds;
}

export async function stateOf(inbox, id) {
  return (await inbox.get(alkax, id))?.state;
}

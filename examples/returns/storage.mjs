// The service's own database, and the inbox beside it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { Inbox, Ledger } from "hookonce";

const folder = process.env.DATA ?? ".";

export const db = new Database(join(folder, "returns.db"));
db.exec(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));

export const ledger = new Ledger(db);
await ledger.install();
export const inbox = new Inbox(join(folder, "inbox.db")); // Never the application's own file.

// An Algebraix payment that comes before its charge gets 409, and succeeds when it is sent again.
//
//   ALGEBRAIX_TOKEN=... node examples/payments/payments.mjs
//
// Algebraix states no shape for its bodies. These are {"kind": "charge" or "payment", "charge": id, "cents": n}.
import { join } from "node:path";
import Database from "better-sqlite3";
import express from "express";
import { Defer, Ledger, Source } from "hookonce";
import { receiver } from "hookonce/express";

function apply(event, tx) {
  const { kind, charge, cents } = event.json();
  if (kind === "charge") {
    tx.prepare("INSERT INTO charges VALUES (?, ?) ON CONFLICT DO NOTHING").run(charge, cents);
  } else if (!tx.prepare("UPDATE charges SET owed = owed - ? WHERE id = ?").run(cents, charge).changes) {
    throw new Defer(); // Nothing is kept, so the retry is a new event.
  }
}

const db = new Database(join(process.env.DATA ?? ".", "payments.db"));
db.exec("CREATE TABLE IF NOT EXISTS charges (id TEXT PRIMARY KEY, owed INTEGER NOT NULL)");

const ledger = new Ledger(db);
await ledger.install();
const algebraix = new Source("algebraix", { token: process.env.ALGEBRAIX_TOKEN });

const app = express();
app.post("/webhooks/algebraix", receiver(ledger, algebraix, { action: apply }));
app.listen(Number(process.env.PORT ?? 8000), "127.0.0.1");

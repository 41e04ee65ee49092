// A returns service for Alkax, on Express. README.md says how to run it.
import { hash, timingSafeEqual } from "node:crypto";
import express from "express";
import { Source } from "hookonce";
import { receiver } from "hookonce/express";
import * as confirmations from "./confirmations.mjs";
import * as refunds from "./refunds.mjs";
import { db, inbox, ledger } from "./storage.mjs";

const { env } = process;
for (const name of ["ALKAX_ENVIRONMENT", "STAFF_TOKEN"])
  if (!env[name]) throw new Error(`${name} is not set`);

const environment = env.ALKAX_ENVIRONMENT; // Sandbox and live never share receipts.
const secrets = [env.ALKAX_SECRET, env.ALKAX_OLD_SECRET];
const subscription = new Source("alkax", { secrets, environment, types: ["return.received"] });
const callback = new Source("alkax-callback", { environment });

const app = express();
app.post("/webhooks/alkax", receiver(ledger, subscription, { action: refunds.restock }));
app.post(
  "/webhooks/alkax/confirmations/:reference",
  receiver(inbox, callback, {
    secret: (req) => confirmations.secretOf(req.params.reference),
    context: (req) => ({ reference: req.params.reference }),
  }),
);
inbox.on(callback, confirmations.reconcile);

// The routes from here on are for staff. The JSON parser comes after the webhooks, which need raw bytes.
const digest = (text) => hash("sha256", text, "buffer");
app.use((req, res, next) => {
  if (timingSafeEqual(digest(req.get("authorization") ?? ""), digest(`Bearer ${env.STAFF_TOKEN}`))) next();
  else res.sendStatus(401);
}, express.json());

app.put("/returns/:reference", (req, res) => {
  const insert =
    "INSERT INTO returns (reference, sku, quantity, cents) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
  db.prepare(insert).run(req.params.reference, req.body.sku, req.body.quantity, req.body.cents);
  res.sendStatus(204);
});

app.post("/returns/:reference/refund", (req, res) => {
  res.sendStatus(refunds.approve(req.params.reference) ? 202 : 409);
});

app.post("/orders/:orderId/confirmation", (req, res) =>
  confirmations.start(req.params.orderId).then(
    (reference) => res.status(201).json({ reference }),
    () => res.status(502).json({ error: "Alkax did not answer; ask again" }),
  ),
);

inbox.start({ concurrency: 1 }); // So that an older read of a status never overwrites a newer one.
refunds.relay();
app.listen(Number(env.PORT ?? 8000), "127.0.0.1");

// A parcel's arrival restocks. Only a person's approval refunds, and then through an outbox.
import { setTimeout } from "node:timers/promises";
import { Defer } from "hookonce";
import { call } from "./outside.mjs";
import { db } from "./storage.mjs";

export function restock(event, tx) {
  const reference = event.json().data.merchantReference;
  const row = tx.prepare("SELECT sku, quantity, state FROM returns WHERE reference = ?").get(reference);
  if (!row) throw new Defer(); // The event may have outrun our own record of the return.
  // While a secret is replaced there are two subscriptions, and they may give one arrival two ids.
  if (row.state !== "expected") return;
  const arrive = "UPDATE returns SET state = 'received', event_key = ? WHERE reference = ?";
  tx.prepare(arrive).run(event.idempotencyKey, reference);
  const add =
    "INSERT INTO stock VALUES (?, ?) ON CONFLICT (sku) DO UPDATE SET quantity = quantity + excluded.quantity";
  tx.prepare(add).run(row.sku, row.quantity);
}

/** Commits the decision and the order to pay together. Says whether there was anything to approve. */
export const approve = db.transaction((reference) => {
  const waiting = "reference = ? AND state = 'received'";
  db.prepare(`INSERT INTO refunds SELECT event_key, reference, cents, 0 FROM returns WHERE ${waiting}`).run(
    reference,
  );
  return db.prepare(`UPDATE returns SET state = 'approved' WHERE ${waiting}`).run(reference).changes === 1;
});

/** Sends the outbox. After a crash or a lost answer a row goes again, and its key keeps that harmless. */
export async function relay() {
  for (;;) {
    try {
      const due = db
        .prepare("SELECT idempotency_key AS key, reference, cents FROM refunds WHERE NOT sent")
        .all();
      for (const row of due) await send(row);
    } catch (error) {
      console.warn(`the outbox is out of reach: ${error.message}`);
    }
    await setTimeout(1000, undefined, { ref: false });
  }
}

async function send({ key, reference, cents }) {
  try {
    await call("REFUNDS", "/refunds", { reference, cents }, key);
  } catch (error) {
    console.warn(`refund ${key} was not sent: ${error.name}`);
    return;
  }
  db.prepare("UPDATE refunds SET sent = 1 WHERE idempotency_key = ?").run(key);
}

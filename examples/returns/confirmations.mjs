// Address confirmations. Each attempt has its own secret, and its callback is only a cue to ask Alkax.
import { randomBytes, randomUUID, subtle } from "node:crypto";
import { generateSecret } from "hookonce";
import { call } from "./outside.mjs";
import { db, ledger } from "./storage.mjs";

const PUBLIC_URL = process.env.PUBLIC_URL ?? `http://127.0.0.1:${process.env.PORT ?? 8000}`;
const rawKey = Buffer.from(process.env.ENCRYPTION_KEY, "hex");
const key = await subtle.importKey("raw", rawKey, "AES-GCM", false, ["encrypt", "decrypt"]);
const gcm = (iv, reference) => ({ name: "AES-GCM", iv, additionalData: Buffer.from(reference) });

/** Begins a new attempt, or repeats one whose creation got no answer. Gives its reference. */
export async function start(orderId) {
  const [fresh, nonce] = [randomUUID(), randomBytes(12)];
  const sealed = await subtle.encrypt(gcm(nonce, fresh), key, Buffer.from(generateSecret()));
  const reference = addAttempt.immediate(orderId, fresh, Buffer.concat([nonce, Buffer.from(sealed)]));
  await create(reference); // Only now that the secret is committed.
  return reference;
}

const addAttempt = db.transaction((orderId, reference, sealed) => {
  const unanswered =
    "SELECT reference FROM confirmations WHERE order_id = ? AND is_current AND alkax_id IS NULL";
  const row = db.prepare(unanswered).get(orderId);
  if (row) return row.reference;
  db.prepare("UPDATE confirmations SET is_current = 0 WHERE order_id = ?").run(orderId);
  const insert = "INSERT INTO confirmations (reference, order_id, sealed_secret) VALUES (?, ?, ?)";
  db.prepare(insert).run(reference, orderId, sealed);
  return reference;
});

/** Gives Alkax's id. With the same payload and key, Alkax answers with the first request. */
async function create(reference) {
  const payload = {
    reference,
    callbackUrl: `${PUBLIC_URL}/webhooks/alkax/confirmations/${reference}`,
    callbackSigningSecret: await secretOf(reference),
  };
  const { id } = await call("ALKAX", "/confirmations", payload, reference);
  db.prepare("UPDATE confirmations SET alkax_id = ? WHERE reference = ?").run(id, reference);
  return id;
}

export async function secretOf(reference) {
  const sealed = db
    .prepare("SELECT sealed_secret FROM confirmations WHERE reference = ?")
    .pluck()
    .get(reference);
  if (!sealed) return null;
  return Buffer.from(
    await subtle.decrypt(gcm(sealed.subarray(0, 12), reference), key, sealed.subarray(12)),
  ).toString();
}

/** Callbacks come late and in any order, so the status is never taken from one. */
export async function reconcile(event) {
  const { reference } = event.context;
  const row = db
    .prepare("SELECT alkax_id FROM confirmations WHERE reference = ? AND is_current")
    .get(reference);
  if (!row) return; // A newer attempt has replaced it.
  // Outside the transaction, which must not wait for a network.
  const id = row.alkax_id ?? (await create(reference));
  const { status } = await call("ALKAX", `/confirmations/${encodeURIComponent(id)}`);
  const update = "UPDATE confirmations SET status = ? WHERE reference = ? AND is_current";
  await ledger.handle(event, (_event, tx) => tx.prepare(update).run(status, reference));
}

// Alkax's deliveries, signed by its published rule and not by the code under test.
import { createHmac } from "node:crypto";
import { Source } from "hookonce";

export const SECRET = "a-marked-secret-5e1f";
export const alkax = new Source("alkax", { secret: SECRET });

/** `[body, headers]` of an event with these fields. */
export function delivery(id = "evt_1", fields = {}, options = {}) {
  return signed(
    id,
    Buffer.from(JSON.stringify({ eventId: id, type: "return.received", ...fields })),
    options,
  );
}

export function signed(id, body, { secret = SECRET, now = Math.floor(Date.now() / 1000) } = {}) {
  const signature = createHmac("sha256", secret).update(`${now}.`).update(body).digest("hex");
  const headers = {
    "content-type": "application/json",
    "x-alkax-event-id": id,
    "x-alkax-timestamp": String(now),
    "x-alkax-signature": `v1=${signature}`,
  };
  return [body, headers];
}

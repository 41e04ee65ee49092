// The senders' published signatures and the cases of `diagnose`, through the Node package.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { Source } from "hookonce";

const published = new URL("../../../shared/vectors/published.json", import.meta.url);
// The vectors hold only the signature step, and these unsigned headers are checked before it.
const IDS = { "X-GitHub-Delivery": "1", "X-Shopify-Webhook-Id": "1", "x-razorpay-event-id": "1" };

for (const given of JSON.parse(readFileSync(new URL("diagnose.json", import.meta.url)))) {
  test(`diagnose: ${given.name}`, () => {
    const { public_url: publicUrl, ...options } = given.source;
    const source = new Source(given.profile, { publicUrl, ...options });
    const body = Buffer.from(given.body_base64, "base64");
    const findings = source.diagnose(body, given.headers, { url: given.url, now: given.now });
    assert.deepEqual(
      findings.map(({ code }) => code),
      given.expect.codes,
    );
    assert.ok(findings.every(({ advice }) => advice.endsWith(".")));
  });
}

const skip = existsSync(published) ? undefined : "../shared/vectors/published.json is absent";

test("published signatures get the sender's own answer", { skip }, () => {
  const vectors = JSON.parse(readFileSync(published));
  assert.ok(vectors.length > 0);
  for (const { sender, secret, webhook_id, body_base64, headers, url, method, now, valid, note } of vectors) {
    const source = new Source(sender, { secret, params: webhook_id && { webhook_id } });
    const verdict = source.judge(
      Buffer.from(body_base64, "base64"),
      { ...headers, ...IDS },
      { url, method, now },
    );
    const allowed = valid ? ["verified", "missing_id"] : ["bad_signature", "malformed_signature"];
    assert.ok(allowed.includes(verdict.reason ?? verdict.kind), `${sender}: ${note}`);
  }
});

// What some senders need of an adapter beyond a POST's body: the URL, a GET, an unsigned probe.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { describe, test } from "node:test";
import { Source } from "hookonce";
import { SECRET } from "./alkax.mjs";
import { frameworks, serveInbox } from "./frameworks.mjs";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const PUBLIC_URL = "https://hooks.example.com/public/path";
const hmac = (algorithm, text, encoding) => createHmac(algorithm, SECRET).update(text).digest(encoding);

for (const [name, framework] of Object.entries(frameworks)) {
  describe(name, () => {
    test("verifies a signed URL from publicUrl and the untouched query, not from forwarded headers", async (t) => {
      const twilio = new Source("twilio", { secret: SECRET, publicUrl: PUBLIC_URL });
      const { status } = await serveInbox(t, framework, twilio);
      const query = "?b=a%20b+c&a=%2f";
      const send = (signedUrl) => {
        const signature = hmac("sha1", `${signedUrl}${query}Bodyhi thereTo+15550100`, "base64");
        const forwarded = { "x-forwarded-host": "other.example.com", "x-forwarded-proto": "https" };
        const headers = { ...FORM, ...forwarded, "x-twilio-signature": signature };
        return status("To=%2B15550100&Body=hi+there", headers, { path: `/hook/acme${query}` });
      };
      assert.deepEqual(
        [await send(PUBLIC_URL), await send("https://other.example.com/hook/acme")],
        [200, 401],
      );
    });

    test("answers a GET handshake each time, and stores nothing", async (t) => {
      const meta = new Source("meta", { secret: SECRET, params: { verify_token: "our-verify-token" } });
      const { inbox, send } = await serveInbox(t, framework, meta);
      const ask = (token) => {
        const path = `/hook/acme?hub.mode=subscribe&hub.challenge=1158201444&hub.verify_token=${token}`;
        return send(undefined, {}, { method: "GET", path });
      };
      for (const { status, text } of [await ask("our-verify-token"), await ask("our-verify-token")]) {
        assert.deepEqual([status, text], [200, "1158201444"]);
      }
      assert.equal((await ask("a-guess")).status, 401);
      assert.deepEqual(await inbox.list(), []);
    });

    test("answers Slack's unsigned probe with an empty 200, and stores nothing that it carries", async (t) => {
      const { inbox, send } = await serveInbox(t, framework, new Source("slack", { secret: SECRET }));
      const { status, text } = await send("ssl_check=1&command=%2Frefund&text=all", FORM);
      assert.deepEqual([status, text, await inbox.list()], [200, "", []]);
    });
  });
}

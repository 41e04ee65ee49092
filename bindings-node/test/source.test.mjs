import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { ConfigError, generateSecret, Profile, profiles, Source } from "hookonce";
import { alkax, delivery, SECRET, signed } from "./alkax.mjs";
import { scratchPath } from "./database.mjs";

const algebraix = new Source("algebraix", { unsigned: true });

describe("a wrong configuration names its cause and not the secret", () => {
  const cases = [
    ["an unset secret", "alkax", { secret: undefined }, /secret/],
    ["an empty secret", "alkax", { secret: "" }, /empty/],
    ["a secret with a final newline", "alkax", { secret: `${SECRET}\n` }, /whitespace/],
    ["a secret as bytes", "alkax", { secret: Buffer.from(SECRET) }, /secret must be a string/],
    ["one secret as secrets", "alkax", { secrets: SECRET }, /secrets must be an array/],
    ["a secret in place of the options", "alkax", SECRET, /as an object/],
    ["an unknown option", "alkax", { secret: SECRET, max_body: 1 }, /"max_body".*maxBody/],
    ["a limit that is no number", "alkax", { secret: SECRET, maxBody: Number.NaN }, /maxBody/],
    ["an unknown profile", "alkaks", { secret: SECRET }, /alkax/],
    ["no choice for an unsigned sender", "algebraix", {}, /token/],
    ["a fixed secret where each request has one", "alkax-callback", { secret: SECRET }, /request/],
  ];
  for (const [name, profile, options, cause] of cases) {
    test(name, () => {
      assert.throws(
        () => new Source(profile, options),
        (error) => {
          assert.ok(error instanceof ConfigError);
          assert.match(error.message, cause);
          return !inspect(error).includes(SECRET);
        },
      );
    });
  }
});

describe("headers", () => {
  const [body, headers] = delivery();
  const pairs = Object.entries(headers);
  const forms = {
    "an object in upper case": Object.fromEntries(pairs.map(([name, value]) => [name.toUpperCase(), value])),
    "an object with no prototype": Object.assign(Object.create(null), headers),
    "an object of arrays": Object.fromEntries(pairs.map(([name, value]) => [name, [value]])),
    "a number and an unset value": {
      ...headers,
      "x-alkax-timestamp": Number(headers["x-alkax-timestamp"]),
      "X-Alkax-Signature": undefined,
    },
    "Fetch's Headers": new Headers(headers),
    "a Map": new Map(pairs),
    pairs,
    "pairs of bytes": pairs.map((pair) => pair.map((text) => Buffer.from(text))),
    "Node's rawHeaders": pairs.flat(),
    "each header twice": [...pairs, ...pairs],
  };
  for (const [name, form] of Object.entries(forms)) {
    test(`may be ${name}`, () => assert.equal(alkax.judge(body, form).kind, "verified"));
  }

  test("with two values for one name are malformed", () => {
    assert.equal(alkax.judge(body, [...pairs, ["X-Alkax-Event-Id", "evt_2"]]).reason, "malformed_header");
  });

  test("cannot smuggle one another in behind a line feed", () => {
    const { "x-alkax-signature": signature, ...rest } = headers;
    assert.equal(
      alkax.judge(body, { ...rest, "x-alkax-event-id": `evt_1\n=${signature}` }).reason,
      "missing_header",
    );
    assert.equal(algebraix.judge(body, { "x-webhook-id": "a\nb" }).reason, "malformed_id");
  });

  test("of another kind are a TypeError", () => {
    for (const wrong of [undefined, null, "text", [1, 2]])
      assert.throws(() => alkax.judge(body, wrong), TypeError);
  });

  test("with an odd signature give a rejection", () => {
    for (const signature of ["", "v1=", "v1=é", "v1=\0", "v1=\ud800", "v1=😀", "v1=".padEnd(1e6, "a")]) {
      assert.equal(alkax.judge(body, { ...headers, "x-alkax-signature": signature }).kind, "rejected");
    }
  });

  test("give the same id as wire bytes and as decoded text", () => {
    for (const id of [Buffer.from("заказ").toString("latin1"), "заказ"]) {
      assert.equal(algebraix.judge(body, { "x-webhook-id": id }).event.id, "заказ");
    }
  });
});

describe("a body", () => {
  const [body, headers] = delivery();
  const shared = new Uint8Array(new SharedArrayBuffer(body.length));
  shared.set(body);
  const forms = {
    "a Uint8Array": new Uint8Array(body),
    "an ArrayBuffer": new Uint8Array(body).buffer,
    "a part of a larger buffer": Buffer.concat([body, body, body]).subarray(body.length, 2 * body.length),
    "shared memory": shared,
  };
  for (const [name, form] of Object.entries(forms)) {
    test(`may be ${name}`, () => assert.deepEqual(alkax.judge(form, headers).event.body, body));
  }

  test("that was decoded or parsed is a TypeError that names the fix", () => {
    for (const wrong of [body.toString(), "", JSON.parse(body), []]) {
      assert.throws(() => alkax.judge(wrong, headers), { name: "TypeError", message: /express\.raw/ });
    }
  });

  test("that a parser left unset is empty only if the headers announce none", () => {
    for (const unset of [undefined, {}]) {
      for (const none of [{}, { "content-length": "0" }]) {
        assert.equal(algebraix.judge(unset, { "x-webhook-id": "a", ...none }).event.body.length, 0);
      }
      for (const some of [{ "Content-Length": "2" }, { "transfer-encoding": "chunked" }]) {
        assert.throws(() => alkax.judge(unset, { ...headers, ...some }), /express\.raw/);
      }
    }
  });

  test("that changes afterwards leaves the event as it was verified", () => {
    const mutable = Buffer.from(body);
    const { event } = alkax.judge(mutable, headers);
    mutable.fill(0);
    assert.deepEqual(event.body, body);
  });

  test("with a byte-order mark keeps it, and still parses", () => {
    const marked = Buffer.concat([Buffer.from("\ufeff"), body]);
    const { event } = alkax.judge(...signed("evt_1", marked));
    assert.deepEqual(event.body, marked);
    assert.equal(event.json().eventId, "evt_1");
  });

  test("that is not JSON in UTF-8 fails only json(), which does not quote it", () => {
    for (const odd of ["", "card=4242", '"4242\xff"']) {
      const { event } = algebraix.judge(Buffer.from(odd, "latin1"), { "x-webhook-id": "a" });
      assert.throws(
        () => event.json(),
        (error) => error instanceof SyntaxError && !inspect(error).includes("4242"),
      );
    }
  });
});

test("an event has its fields, and only the headers that the profile lists", () => {
  const source = new Source("algebraix", { token: SECRET, name: "billing", environment: "live" });
  const headers = {
    "x-webhook-id": "a-1",
    "x-webhook-attempt": "3",
    authorization: `Bearer ${SECRET}`,
    cookie: "c",
  };
  const { event, events, secretIndex } = source.judge(Buffer.from("{}"), headers);
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  assert.deepEqual([event.id, event.type, event.source, event.environment], ["a-1", null, "billing", "live"]);
  assert.deepEqual([event.senderAttempt, events, secretIndex], [3, [event], null]);
  assert.equal(event.digest, sha256("{}"));
  assert.equal(event.idempotencyKey, sha256("live\0billing\0a-1\0"));
  assert.deepEqual([event.headers.authorization, event.headers.cookie], [undefined, undefined]);
});

test("a rotation skips unset secrets and says which one matched", () => {
  const source = new Source("alkax", { secrets: ["the-new-secret", undefined, SECRET] });
  assert.equal(source.judge(...delivery()).secretIndex, 2);
});

test("a clock that is six minutes off is reported with the offset", () => {
  const verdict = alkax.judge(...delivery("evt_1", {}, { now: 1000 }), { now: 1360 });
  assert.deepEqual([verdict.reason, verdict.status], ["stale_timestamp", 408]);
  assert.match(verdict.message, /360/);
});

test("decide tells a new event from a duplicate and a conflict", () => {
  const { event } = alkax.judge(...delivery());
  assert.equal(alkax.decide(event, null).event.id, "evt_1");
  assert.deepEqual(
    { ...alkax.decide(event, event.digest) },
    { kind: "duplicate", status: 200, eventId: "evt_1" },
  );
  assert.deepEqual(
    { ...alkax.decide(event, "0".repeat(64)) },
    { kind: "conflict", status: 422, eventId: "evt_1" },
  );
});

test("defer, unavailable and gone have the sender's statuses", () => {
  const verdicts = [alkax.defer(), algebraix.defer(), alkax.unavailable(), alkax.gone()];
  assert.deepEqual(
    verdicts.map(({ kind, reply }) => `${kind} ${reply.status}`),
    ["deferred 503", "deferred 409", "unavailable 503", "gone 410"],
  );
});

test("changing one reply changes no other", () => {
  const first = alkax.judge(...delivery()).reply;
  const before = [{ ...first.headers }, Buffer.from(first.body)];
  first.headers.extra = "1";
  first.body.fill(0);
  const second = alkax.judge(...delivery()).reply;
  assert.deepEqual([second.headers, second.body], before);
});

test("sign makes what the sender would", () => {
  const [body, headers] = delivery("evt_1", {}, { now: 1000 });
  const made = alkax.sign(body, { now: 1000 });
  assert.deepEqual(made.body, body);
  for (const name of ["x-alkax-signature", "x-alkax-event-id", "x-alkax-timestamp"]) {
    assert.equal(new Headers(made.headers).get(name), headers[name]);
  }
  const accented = algebraix.sign(body, { id: "é" });
  assert.equal(algebraix.judge(accented.body, new Headers(accented.headers)).event.id, "é");
});

test("a profile comes from text, or from a file as Windows saves it", () => {
  const toml = 'format = 1\nextends = "alkax"\n';
  const path = scratchPath("mine.toml");
  writeFileSync(path, `\ufeff${toml.replaceAll("\n", "\r\n")}`);
  for (const profile of [Profile.fromToml(toml), Profile.load(path)]) {
    assert.equal(profile.name, "alkax");
    assert.equal(new Source(profile, { secret: SECRET }).judge(...delivery()).kind, "verified");
  }
  assert.throws(() => Profile.load(`${path}.missing`), {
    name: "ConfigError",
    message: /mine\.toml\.missing/,
  });
  assert.throws(() => Profile.fromToml(`${toml}colour = 1`), { name: "ConfigError", message: /colour/ });
  assert.ok(profiles().includes("survey-forms"));
});

test("generateSecret gives 64 new hex characters", () => {
  assert.match(generateSecret(), /^[0-9a-f]{64}$/);
  assert.notEqual(generateSecret(), generateSecret());
});

// Prints the verdict on each line of standard input, a conformance case. `verdicts.py` prints the same.
import { createInterface } from "node:readline";
import { Source } from "hookonce";

for await (const line of createInterface(process.stdin)) {
  const { profile, source, body_base64: body, headers, secret, url, method, now } = JSON.parse(line);
  const { max_body: maxBody, public_url: publicUrl, ...options } = source;
  const from = new Source(profile, { maxBody, publicUrl, ...options });
  const verdict = from.judge(Buffer.from(body, "base64"), headers, { secret, url, method, now });
  const { reply, events = [] } = verdict;
  const seen = {
    outcome: verdict.reason ?? verdict.kind,
    message: verdict.message ?? null,
    secret_index: verdict.secretIndex ?? null,
    reply: [reply.status, reply.headers, reply.body.toString("hex")],
    count: events.length,
    events: events.slice(0, 10).map((e) => [e.id, e.type, e.digest, e.headers, e.senderAttempt]),
  };
  console.log(JSON.stringify(seen));
}

// Receives and handles one event with the installed package. A release runs this on every platform.
import assert from "node:assert/strict";
import { Inbox, Source } from "hookonce";

const source = new Source("stripe", { secret: "whsec_smoke" });
const { body, headers } = source.sign(Buffer.from('{"id":"evt_1","type":"invoice.paid"}'));
const handled = [];
const inbox = new Inbox("smoke.db");
inbox.on(source, (event) => handled.push(event.id));
assert.equal((await inbox.receive(source, body, headers)).kind, "accepted");
assert.equal((await inbox.receive(source, body, headers)).kind, "duplicate");
await inbox.drain();
await inbox.close();
assert.deepEqual(handled, ["evt_1"]);
console.log("ok");

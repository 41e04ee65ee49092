"""Two languages on one PostgreSQL inbox."""

import json
import subprocess
from pathlib import Path

import hookonce

NODE_WORKER = """
import { Inbox } from "hookonce";
const inbox = new Inbox(process.argv[1], { storeTimeout: 60 });
inbox.on("survey-forms", "for.node", (event) => {
  console.log(JSON.stringify([event.id, event.body.toString("hex"), event.context, event.idempotencyKey]));
  inbox.close();
});
console.log("working");
await inbox.run();
"""


def test_a_node_worker_runs_what_a_python_receiver_accepts_and_leaves_the_rest(postgres_url):
    source = hookonce.Source("survey-forms", unsigned=True)
    body = '{"id": "é😀", "type": "for.node", "note": "\\u0000"}'.encode()
    command = ["node", "--input-type=module", "-e", NODE_WORKER, postgres_url]
    with (
        hookonce.Inbox(postgres_url, store_timeout=60) as inbox,
        subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True) as worker,
    ):
        try:
            assert worker.stdout.readline() == "working\n"
            inbox.receive(source, b'{"id": "other", "type": "for.python"}', {})
            event = inbox.receive(source, body, {}, context={"tenant": "ü"}).event
            output, _ = worker.communicate(timeout=60)
        finally:
            worker.kill()
        assert json.loads(output) == ["é😀", body.hex(), {"tenant": "ü"}, event.idempotency_key]
        assert [inbox.get(source, id).state for id in ("é😀", "other")] == ["done", "pending"]

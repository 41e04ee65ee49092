"""Prints the verdict on each line of standard input, a conformance case. `verdicts.mjs` prints the same."""

import base64
import json
import sys

import hookonce

for line in sys.stdin:
    case = json.loads(line)
    source = hookonce.Source(case["profile"], **case["source"])
    options = {name: case.get(name) for name in ("secret", "url", "method", "now")}
    verdict = source.judge(base64.b64decode(case["body_base64"]), case["headers"], **options)
    events = getattr(verdict, "events", ())
    seen = {
        "outcome": getattr(verdict, "reason", verdict.kind),
        "message": getattr(verdict, "message", None),
        "secret_index": getattr(verdict, "secret_index", None),
        "reply": [verdict.reply.status, verdict.reply.headers, verdict.reply.body.hex()],
        "count": len(events),
        "events": [[e.id, e.type, e.digest, e.headers, e.sender_attempt] for e in events[:10]],
    }
    print(json.dumps(seen))

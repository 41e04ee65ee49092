"""Reads from strace's output whether a reply waited for the disk."""

import re
from dataclasses import dataclass

READS = ("read", "recvfrom")
WRITES = ("write", "writev", "sendto", "pwrite64")
SYNCS = ("fsync", "fdatasync")
# Every sync is slowed, so that a reply that does not wait for it comes first by a wide margin.
STRACE = (
    *("strace", "-D", "-ff", "--seccomp-bpf", "-ttt", "-T", "-y", "-s", "200000"),
    f"--trace={','.join(READS + WRITES + SYNCS)}",
    f"--inject={','.join(SYNCS)}:delay_enter=20000",
)

CALL = re.compile(r"(\d+\.\d+) (\w+)\(\d+<(.+?)>[,)](.*?)(?: <(\d+\.\d+)>)?")
LOG = re.compile(r"\.db-wal$|/pg_wal/[0-9A-F]{24}$")
ID = re.compile(r"evt_\d{7}")


@dataclass
class Call:
    start: float
    end: float
    name: str
    file: str
    text: str


def read(*folders):
    """The calls of every thread that was traced into these folders, in order of time."""
    calls = []
    for path in (path for folder in folders for path in folder.glob("trace.*")):
        for found in filter(None, map(CALL.fullmatch, path.read_text().splitlines())):
            start, name, file, text, length = found.groups()
            calls.append(Call(float(start), float(start) + float(length or "inf"), name, file, text))
    return sorted(calls, key=lambda call: call.start)


def replies(calls):
    """For each 200: the event's id, and whether its bytes were in a log that had since been synced."""
    asked, written, durable_at = {}, {}, {}
    for call in calls:
        if call.file.startswith("socket:"):
            if call.name in READS and '"POST /' in call.text:
                asked[call.file] = ID.search(call.text)[0]
            elif call.name in WRITES and '"HTTP/1.1 200' in call.text:
                event_id = asked.pop(call.file)
                yield event_id, durable_at.get(event_id, float("inf")) <= call.start
        elif LOG.search(call.file):
            if call.name in WRITES:
                written.setdefault(call.file, set()).update(ID.findall(call.text))
            elif call.name in SYNCS and "= 0" in call.text:
                for event_id in written.pop(call.file, ()):
                    durable_at.setdefault(event_id, call.end)

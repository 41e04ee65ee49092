"""`hookonce drill`, against receivers that are written by hand from Alkax's contract, with one fault each."""

import hmac
import json
import ssl
import threading
import time

import pytest
import trustme

from rehearsal import SECRET, SIGNED, TOKEN, closed_port, report, run, scripted, serving


class Receiver:
    def __init__(self, folder, fault=None):
        self.fault, self.seen, self.lock = fault, {}, threading.Lock()
        self.effects = folder / "effects"
        self.effects.touch()
        self.racers = threading.Barrier(20)

    def __call__(self, request):
        if self.fault == "limits the body" and len(request.body) > 100_000:
            return 413
        status = self.verify(request)
        if status == 401 and self.fault == "acts before verifying":
            self.act()
        return status or self.accept(json.loads(request.body), request)

    def verify(self, request):
        stamp, body = request.headers["X-Alkax-Timestamp"], request.body
        if self.fault == "verifies reserialised JSON":
            body = json.dumps(json.loads(body), separators=(",", ":")).encode()
        tag = hmac.new(SECRET.encode(), f"{stamp}.".encode() + body, "sha256").hexdigest()
        offered = request.headers["X-Alkax-Signature"]
        compared = 20 if self.fault == "compares a prefix" else None
        if offered[:compared] != f"v1={tag}"[:compared]:
            return 500 if self.fault == "crashes on a forgery" else 401
        if abs(time.time() - int(stamp)) > 300 and self.fault != "ignores the time":
            return 400
        if request.headers["X-Alkax-Event-Id"] != json.loads(body)["eventId"]:
            return None if self.fault == "ignores the header's id" else 400
        return None

    def accept(self, event, request):
        key = {
            "keys on the signature": request.headers["X-Alkax-Signature"],
            "keys on the content": json.dumps({**event, "eventId": None}),
        }.get(self.fault, event["eventId"])
        with self.lock:
            known = self.seen.get(key)
            # The second event comes twenty times: hold open the gap between looking and inserting.
            races = known is None and len(self.seen) == 1 and self.fault in ("races", "races and crashes")
            if not races:
                self.seen.setdefault(key, request.body)
        if races:
            is_first = self.racers.wait(60) == 0
            self.seen[key] = request.body
            if self.fault == "races and crashes" and not is_first:
                return 500
        if known is None:
            return self.act()
        if known != request.body and self.fault not in ("keeps no hash", "keys on the content"):
            return 422
        return 409 if self.fault == "refuses a duplicate" else 200

    def act(self):
        with self.lock, self.effects.open("a") as effects:
            effects.write("" if self.fault == "does nothing" else "done\n")
        return 200


def drill(url, *options, code, profile="alkax", proof=SIGNED, env=None):
    """The findings, by check."""
    timeout = () if "--timeout" in options else ("--timeout", "2m")
    checks = report("drill", profile, url, *proof, *timeout, *options, code=code, env=env)["checks"]
    return {check["check"]: check for check in checks if check["result"] == "fail"}


def codes(findings):
    return {check: finding["code"] for check, finding in findings.items()}


def counting(receiver):
    return ("--effects", f"wc -l < '{receiver.effects}'", "--effects-within", "0", "--effects-settle", "0")


def test_a_correct_receiver_passes_every_check_that_applies(tmp_path):
    receiver = Receiver(tmp_path)
    with serving(receiver) as url:
        checks = report("drill", "alkax", url, *SIGNED, "--timeout", "2m", *counting(receiver), code=0)[
            "checks"
        ]
    assert [check["check"] for check in checks if check["result"] != "pass"] == ["certificate", "handshake"]
    assert receiver.effects.read_text().count("done") == 7


@pytest.mark.parametrize(
    ("fault", "check", "code", "consequence"),
    [
        ("does nothing", "good_delivery", "missing_effect", "never sends the event again"),
        ("keys on the signature", "retry", "extra_effect", "sends copies"),
        ("refuses a duplicate", "retry", "retry_refused", "does not retry"),
        ("races", "copies", "extra_effect", "sends copies"),
        ("races and crashes", "copies", "copy_refused", "8 attempts over 4h 14m"),
        ("keys on the content", "two_ids", "missing_effect", "never sends the event again"),
        ("keeps no hash", "two_bodies", "conflict_unnoticed", "takes that as delivered"),
        ("compares a prefix", "forgery", "forgery_accepted", "make up events"),
        ("crashes on a forgery", "forgery", "refusal_crashes", "8 attempts"),
        ("acts before verifying", "forgery", "extra_effect", "never sent this"),
        ("ignores the time", "stale", "stale_accepted", "replayed"),
        ("ignores the header's id", "mismatch", "mismatch_accepted", "pass as a new event"),
        ("verifies reserialised JSON", "awkward", "bytes_changed", "does not retry"),
        ("limits the body", "large", "large_body_refused", "does not retry"),
    ],
)
def test_a_fault_gives_exactly_its_finding(tmp_path, fault, check, code, consequence):
    receiver = Receiver(tmp_path, fault)
    with serving(receiver) as url:
        findings = drill(url, *counting(receiver), code=1)
    assert codes(findings) == {check: code}
    assert consequence in findings[check]["consequence"]


@pytest.mark.parametrize(
    ("reply", "check", "code", "fix"),
    [
        ((301, {"Location": "/hook/"}, b""), "redirects", "redirect", "adds a slash"),
        ((308, {"Location": "https://localhost/hook"}, b""), "redirects", "redirect", "ends TLS"),
        ((302, {"Location": "/login?next=/hook"}, b""), "redirects", "redirect", "login page"),
        (403, "good_delivery", "forbidden", "CSRF"),
        (404, "good_delivery", "wrong_address", "Check the path"),
        (401, "good_delivery", "good_delivery_refused", "own secret"),
        (500, "good_delivery", "good_delivery_failed", "receiver's log"),
    ],
)
def test_a_delivery_that_is_stopped_is_explained_and_ends_the_drill(reply, check, code, fix):
    with scripted(reply) as (url, requests):
        findings = drill(url, code=1)
    assert (codes(findings), len(requests)) == ({check: code}, 1)
    assert fix in findings[check]["fix"]


def test_a_status_that_this_sender_does_not_count_as_success_is_a_finding():
    with scripted(202) as (url, _):
        findings = drill(url, code=1, profile="paddle")
    assert (codes(findings), findings["good_delivery"]["fix"]) == (
        {"good_delivery": "wrong_success_status"},
        "Answer 200.",
    )


def test_a_refusal_that_would_disable_the_endpoint_is_a_finding():
    with serving(
        lambda request: 200 if request.headers["Authorization"] == f"Bearer {SECRET}" else 410
    ) as url:
        findings = drill(url, code=1, profile="survey-forms", proof=TOKEN)
    assert codes(findings) == {"forgery": "disabling_refusal"}
    assert "disables the endpoint at once" in findings["forgery"]["consequence"]


def test_a_changed_body_is_a_duplicate_where_the_sender_promises_none():
    bodies = {}

    def answer(request):
        return (
            200 if bodies.setdefault(request.headers["x-webhook-id"], request.body) == request.body else 422
        )

    with serving(answer) as url:
        findings = drill(url, code=1, profile="algebraix", proof=["--unsigned"])
    assert codes(findings) == {"two_bodies": "changed_retry_refused"}


def test_an_unanswered_handshake_is_a_finding():
    def answer(request):
        stamp = request.headers.get("X-Slack-Request-Timestamp", "0")
        tag = hmac.new(SECRET.encode(), f"v0:{stamp}:".encode() + request.body, "sha256").hexdigest()
        return (
            200
            if request.headers["X-Slack-Signature"] == f"v0={tag}" and time.time() - int(stamp) < 300
            else 401
        )

    with serving(answer) as url:
        assert codes(drill(url, code=1, profile="slack")) == {"handshake": "handshake_failed"}


@pytest.mark.parametrize(
    ("headers", "is_wrong"), [({}, False), ({"webhook-challenge-response": "v1,"}, True)]
)
def test_a_handshake_in_a_header_is_optional_but_has_to_be_right(headers, is_wrong):
    with scripted((204, headers, b"")) as (url, _):
        findings = drill(url, code=1, profile="standard-webhooks", env={"SECRET": "whsec_" + "abcd" * 8})
    assert ("handshake" in findings) == is_wrong


def test_a_reply_that_takes_most_of_the_timeout_is_a_finding(tmp_path):
    receiver = Receiver(tmp_path)

    def answer(request):
        if not receiver.seen:
            threading.Event().wait(1.6)
        return receiver(request)

    with serving(answer) as url:
        assert codes(drill(url, "--timeout", "3s", code=1)) == {"timing": "slow_reply"}


def test_no_reply_within_the_timeout_is_a_finding():
    release = threading.Event()
    with serving(lambda _: release.wait() and 200) as url:
        assert codes(drill(url, "--timeout", "200ms", code=1)) == {"timing": "slow_reply"}
        release.set()


def test_a_closed_port_is_a_finding():
    with closed_port() as url:
        assert codes(drill(url, code=1)) == {"connection": "unreachable"}


@pytest.mark.parametrize(
    ("host", "served", "trusted", "expected"),
    [
        ("localhost", 2, True, {}),
        ("localhost", 1, True, {"certificate": "missing_intermediate"}),
        ("localhost", 2, False, {"certificate": "untrusted_certificate"}),
        ("other.test", 2, True, {"certificate": "bad_certificate"}),
    ],
)
def test_a_fault_in_the_certificates_is_told_from_the_others(tmp_path, host, served, trusted, expected):
    root = trustme.CA()
    own = root.create_child_ca().issue_cert(host)
    root.cert_pem.write_to_path(tmp_path / "root.pem")
    chain = [own.private_key_pem, *own.cert_chain_pems[:served]]
    (tmp_path / "server.pem").write_bytes(b"".join(part.bytes() for part in chain))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem")
    trust = ("--ca-file", tmp_path / "root.pem") if trusted else ()
    with serving(Receiver(tmp_path), tls) as url:
        assert codes(drill(url, *trust, code=len(expected))) == expected


def test_a_real_body_is_the_model_for_every_event(tmp_path):
    receiver = Receiver(tmp_path)
    (tmp_path / "real.json").write_text(
        '{"eventId": "old", "type": "return.received", "data": {"parcel": 7}}'
    )
    with serving(receiver) as url:
        drill(url, tmp_path / "real.json", code=0)
    events = [json.loads(body) for body in receiver.seen.values()]
    assert [(event["type"], event["data"]) for event in events] == [("return.received", {"parcel": 7})] * 7


def test_a_command_that_prints_no_count_is_refused_before_anything_is_sent():
    with scripted(200) as (url, requests):
        done = run("drill", "alkax", url, *SIGNED, "--effects", "echo 3 rows")
    assert (done.returncode, requests, "one whole number" in done.stderr) == (2, [], True)


def test_people_see_what_happened_what_follows_and_the_fix():
    with scripted((301, {"Location": f"/hook/?token={SECRET}"}, b"")) as (url, _):
        printed = " ".join(run("drill", "survey-forms", url, *TOKEN).stdout.split())
    assert "Seen 301 Moved Permanently leads to /hook/," in printed
    assert "Then survey-forms makes 5 attempts over 7m 30s, then abandons the event." in printed
    assert "Fix The framework adds a slash" in printed
    assert SECRET not in printed

"""`hookonce send`, against scripted receivers."""

import hmac
import json
import threading
import time

import pytest

from rehearsal import SECRET, SIGNED, TOKEN, closed_port, report, run, scripted, serving

FAST = ("--speed", "1000000", "--timeout", "1m")


def send(profile, url, *options, code, **more):
    proof = SIGNED if profile.startswith(("alkax", "github")) else TOKEN
    return report("send", profile, url, *proof, *FAST, *options, code=code, **more)


def statuses(event):
    return [attempt["status"] for attempt in event["attempts"]]


def test_each_attempt_has_the_same_body_and_id_and_is_signed_on_the_real_clock():
    start = int(time.time())
    with scripted(503, 429, 200) as (url, requests):
        (event,) = send("alkax", url, code=0)["events"]
    assert (event["state"], statuses(event)) == ("success", [503, 429, 200])
    assert [attempt["at"] // 60 for attempt in event["attempts"]] == [0, 2, 6]
    assert len({request.body for request in requests}) == 1
    for request in requests:
        stamp = request.headers["X-Alkax-Timestamp"]
        tag = hmac.new(SECRET.encode(), f"{stamp}.".encode() + request.body, "sha256").hexdigest()
        assert request.headers["X-Alkax-Signature"] == f"v1={tag}"
        assert request.headers["X-Alkax-Event-Id"] == json.loads(request.body)["eventId"] == event["id"]
        assert start <= int(stamp) <= time.time()


def test_a_retry_waits_and_has_a_fresh_timestamp():
    with scripted(503, 200) as (url, requests):
        assert run("send", "alkax", url, *SIGNED, "--speed", "120").returncode == 0
    first, second = (int(request.headers["X-Alkax-Timestamp"]) for request in requests)
    assert second > first


def test_algebraix_numbers_its_six_attempts():
    with scripted(409) as (url, requests):
        (event,) = send("algebraix", url, code=1)["events"]
    assert [request.headers["x-webhook-attempt"] for request in requests] == list("123456")
    assert {request.headers["x-webhook-id"] for request in requests} == {event["id"]}
    assert (event["state"], event["reason"]) == ("failed", "out_of_attempts")


def test_a_file_is_delivered_byte_for_byte(tmp_path):
    body = '\ufeff{ "eventId" : "é-1",\r\n"type":"x" }\r\n'.encode()
    (tmp_path / "event.json").write_bytes(body)
    with scripted(200) as (url, requests):
        assert send("alkax", url, tmp_path / "event.json", code=0)["events"][0]["id"] == "é-1"
    assert [request.body for request in requests] == [body]


def test_options_set_the_id_the_type_and_other_headers():
    options = ("-", "--id", "7", "--type", "issues.opened", "--header", "X-Shop: mine")
    with scripted(200) as (url, requests):
        send("github", url, *options, code=0, input='{"action":"closed"}')
    (request,) = requests
    sent = [request.headers[name] for name in ("X-GitHub-Delivery", "X-GitHub-Event", "X-Shop")]
    assert (sent, request.body) == (["7", "issues", "mine"], b'{"action":"opened"}')


def test_a_file_with_no_id_is_refused_before_it_is_sent():
    with scripted(200) as (url, requests):
        done = run("send", "survey-forms", url, "-", *TOKEN, input="{}")
    assert (done.returncode, requests) == (2, [])
    assert "`id` is missing" in done.stderr


@pytest.mark.parametrize("profile", ["zoom", "woocommerce"])
def test_an_id_is_refused_for_a_sender_that_has_none(profile):
    with scripted(200) as (url, requests):
        done = run("send", profile, url, "-", "--id", "7", *SIGNED, input="{}")
    assert (done.returncode, requests, "leave --id out" in done.stderr) == (2, [], True)


def test_a_redirect_is_not_followed():
    with scripted(200) as (elsewhere, followed), scripted((302, {"Location": elsewhere}, b"")) as (url, _):
        (event,) = send("survey-forms", url, code=1)["events"]
    assert (statuses(event), event["reason"], followed) == ([302] * 5, "redirect_not_followed", [])


def test_a_timeout_and_a_refused_connection_are_retried():
    release = threading.Event()
    with serving(lambda _: release.wait() and 200) as hanging, closed_port() as closed:
        for url, answer in [(hanging, "no reply in time"), (closed, "connection refused")]:
            limit = "200ms" if url == hanging else "1m"
            result = report("send", "alkax", url, *SIGNED, "--timeout", limit, "--waits", "0", code=1)
            assert [attempt["answer"] for attempt in result["events"][0]["attempts"]] == [answer] * 2
        release.set()


def test_twenty_failures_disable_the_endpoint_and_a_resend_recovers_the_events():
    options = ("--count", "30", "--concurrency", "1")
    with scripted(500) as (url, requests):
        result = send("survey-forms", url, *options, code=1)
    assert (len(requests), result["disabled"]) == (20, "too_many_failures")
    assert sorted(event["state"] for event in result["events"]) == ["dropped"] * 29 + ["failed"]
    with scripted(*[500] * 20, 200) as (url, requests):
        result = send("survey-forms", url, *options, "--resend", code=0)
    assert (len(requests), len({request.body for request in requests}), result["disabled"]) == (50, 30, None)


def test_events_past_the_cap_are_dropped_unsent():
    with scripted(200) as (url, requests):
        result = send("survey-forms", url, "--count", "4", "--rate", "3/h", "--hourly-cap", "2", code=1)
    assert [event["reason"] for event in result["events"]] == [None, None, "rate_limited", None]
    assert len(requests) == 3


def test_the_log_shows_each_attempt_and_no_secret():
    with scripted((503, {}, b"unavailable"), (400, {}, b"\x1b[2J")) as (url, _):
        done = run("send", "alkax", f"{url}?token={SECRET}", *SIGNED, *FAST)
    assert "attempt 1: 503 Service Unavailable (unavailable)" in done.stdout
    assert "retry in 2m" in done.stdout and "Delivered 0 of 1 event." in done.stdout
    assert SECRET not in done.stdout + done.stderr and "\x1b" not in done.stdout


def test_a_proxy_from_the_environment_is_not_used_for_loopback():
    with scripted(200) as (url, requests), scripted(502) as (proxy, proxied):
        names = ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
        env = {**dict.fromkeys(names, proxy.removesuffix("/hook")), "no_proxy": "", "NO_PROXY": ""}
        send("alkax", url, code=0, env=env)
    assert (len(requests), proxied) == (1, [])


@pytest.mark.parametrize("command", ["send", "drill"])
@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("http://192.0.2.1/hook", "--allow-remote"),
        ("https://[2001:db8::1]:8443/hook", "--allow-remote"),
        ("http://localhost@192.0.2.1/hook", "--allow-remote"),
        ("localhost:8000/hook", "whole http or https URL"),
    ],
)
def test_an_address_that_is_not_loopback_is_refused(command, url, advice):
    done = run(command, "alkax", url, *SIGNED)
    assert (done.returncode, done.stdout, advice in done.stderr) == (2, "", True), done.stderr

"""profiles, sign and diagnose, and the files and secrets that they read."""

import json
import time
from pathlib import Path

import pytest

from deliveries import SECRET, payload, signed

KEYS = Path(__file__).parents[3] / "tests/senders/keys"
AT = 1_700_000_000
ENV = ("--secret-env", "ALKAX_SECRET")


@pytest.fixture(autouse=True)
def body(run):
    content = b"\xef\xbb\xbf" + payload() + b"\r\n"
    (run.folder / "body.json").write_bytes(content)
    return content


def headers(text):
    return dict(line.split(": ") for line in text.splitlines())


def expected(body):
    by_hand = {name.lower(): value for name, value in signed(body, now=AT).items()}
    return {**by_hand, "content-type": "application/json"}


def test_profiles_lists_senders_and_checks_a_file(run):
    alkax = next(each for each in run.json("profiles") if each["profile"] == "alkax")
    assert (alkax["timeout"], alkax["attempts"], alkax["retry_period"]) == (10, 8, 254 * 60)
    (run.folder / "mine.toml").write_bytes(b'\xef\xbb\xbfextends = "alkax"\r\n[sender]\r\ntimeout = 3\r\n')
    assert run.json("profiles", "mine.toml")["timeout"] == 3
    (run.folder / "mine.toml").write_text('extends = "alkax"\n[sender]\ntimeuot = 3\n')
    assert "mine.toml: profile, line 3" in run.refusal("profiles", "mine.toml")
    assert "alkax" in run.refusal("profiles", "alkx")


@pytest.mark.parametrize(("line", "cause"), [('format = "1"', "quotes"), ("format =\xa01", "no-break space")])
def test_a_profile_that_looks_right_is_refused_with_the_cause(run, line, cause):
    (run.folder / "mine.toml").write_bytes(f'{line}\nextends = "alkax"\n'.encode())
    assert cause in run.refusal("profiles", "mine.toml")


@pytest.mark.parametrize("profile", ["alkax", "alkax-callback"])
def test_sign_signs_the_files_exact_bytes(run, body, profile):
    assert headers(run("sign", profile, "body.json", *ENV, "--at", AT).stdout) == expected(body)


def test_sign_reads_standard_input(run, body):
    with (run.folder / "body.json").open("rb") as stdin:
        assert headers(run("sign", "alkax", "-", *ENV, "--at", AT, stdin=stdin).stdout) == expected(body)


def test_sign_does_not_keep_quiet_about_a_body_that_it_changed(run):
    command = ("sign", "alkax", "body.json", *ENV, "--at", AT, "--id", "evt_9")
    assert "--body-out" in run.refusal(*command)
    printed = headers(run(*command, "--body-out", "out.json").stdout)
    written = (run.folder / "out.json").read_bytes()
    assert json.loads(written)["eventId"] == "evt_9"
    assert printed["x-alkax-signature"] == signed(written, now=AT)["X-Alkax-Signature"]
    assert run.json(*command)["body"].encode() == written


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n", "{} \n\n"])
def test_a_secret_file_gives_the_same_secret_however_it_was_saved(run, body, saved):
    (run.folder / "secret").write_bytes(saved.format(SECRET).encode())
    ended = run("sign", "alkax", "body.json", "--secret-file", "secret", "--at", AT)
    assert headers(ended.stdout) == expected(body)


@pytest.mark.parametrize(("content", "cause"), [(SECRET.encode("utf-16"), "UTF-16"), (b"\n", "empty")])
def test_an_unusable_secret_file_is_explained(run, content, cause):
    (run.folder / "secret").write_bytes(content)
    assert cause in run.refusal("sign", "alkax", "body.json", "--secret-file", "secret")


@pytest.mark.parametrize("flag", ["--secret", "--secret-env", "--secret-file", "--token-env", "--param"])
def test_a_secret_given_as_an_argument_is_refused_and_not_repeated(run, flag):
    assert SECRET not in run.refusal("sign", "alkax", "body.json", flag, SECRET)
    assert SECRET not in run.refusal("sign", "alkax", "body.json", f"{flag}={SECRET}")


def test_a_missing_secret_names_the_fix(run):
    assert "--secret-env" in run.refusal("sign", "alkax", "body.json")
    assert "NOT_SET" in run.refusal("sign", "alkax", "body.json", "--secret-env", "NOT_SET")


def test_a_private_key_signs_what_its_certificate_and_params_verify(run):
    for name in ("rsa.pem", "rsa-certificate.pem"):
        (run.folder / name).write_bytes((KEYS / name).read_bytes().replace(b"\n", b"\r\n"))
    (run.folder / "body.json").write_text('{"id": "WH-1"}')
    run.env["WEBHOOK_ID"] = "hook-1"
    paypal = ("paypal", "body.json", "--secret-file", "rsa-certificate.pem")
    printed = run("sign", *paypal, "--private-key-file", "rsa.pem", "--param", "webhook_id=hook-1").stdout
    (run.folder / "headers").write_text(printed)
    run("diagnose", *paypal, "--headers", "headers", "--param-env", "webhook_id=WEBHOOK_ID")
    run("diagnose", *paypal, "--headers", "headers", "--param", "webhook_id=another", code=1)


def diagnosis(run, saved_headers, *args, code):
    (run.folder / "headers").write_text(saved_headers)
    return run.json("diagnose", "alkax", "body.json", *ENV, "--headers", "headers", *args, code=code)


def test_diagnose_reads_headers_as_tools_copy_them(run, body):
    lines = "".join(f"{name}: {value}\r\n" for name, value in signed(body).items())
    for saved in (lines, f"POST /hook?at=1:2 HTTP/1.1\r\n{lines}\r\n", json.dumps(signed(body), indent=1)):
        assert diagnosis(run, saved, code=0)["events"] == [{"id": "evt_1", "type": "return.received"}]
    (run.folder / "headers").write_text(f"{lines}no colon")
    assert "line 4" in run.refusal("diagnose", "alkax", "body.json", *ENV, "--headers", "headers")


def test_diagnose_names_the_cause_of_a_rejection(run, body):
    found = diagnosis(run, json.dumps(signed(body.removesuffix(b"\r\n"))), code=1)
    assert (found["reason"], found["findings"][0]["code"]) == ("bad_signature", "body_newline_changed")


def test_diagnose_judges_a_saved_request_as_of_when_it_came(run, body):
    saved = json.dumps(signed(body, now=time.time() - 3600))
    assert diagnosis(run, saved, code=1)["reason"] == "stale_timestamp"
    assert diagnosis(run, saved, "--at", "1h", code=0)["verdict"] == "verified"

"""The marked values, the wrong input that holds them, and the search for them."""

import base64
import json
import os
import re
from urllib.parse import urlsplit

import hookonce

# It is valid as text, and as base64 after its prefix.
SECRET = "whsec_MarkedSecret4kT9xQ2vLm8ZpR5wYc3="
PAYLOAD = "MarkedPayload7d1e"
PASSWORD = "MarkedPassword0b6f"
URL = f"https://shop.example/hooks?token={SECRET}"

WRONG_SOURCES = [
    (SECRET, {}),
    ("alkax", {"secrets": SECRET}),
    ("alkax", {"secrets": [SECRET, f"{SECRET}\n"]}),
    ("alkax", {"secret": SECRET, "token": SECRET}),
    ("alkax", {"secret": SECRET, "secert": SECRET}),
    ("alkax", {"secret": SECRET, "params": {"unknown": SECRET}}),
    ("alkax-callback", {"secret": SECRET}),
    ("algebraix", {"secret": SECRET}),
    ("algebraix", {"token": f"{SECRET} "}),
    ("meta", {"secret": SECRET, "params": {"verify_token": f" {SECRET}"}}),
    ("twilio", {"secret": SECRET, "public_url": f"shop.example/?token={SECRET}"}),
    *(("alkax", {"secret": wrong}) for wrong in (f" {SECRET}", f"\ufeff{SECRET}", [SECRET], {"a": SECRET})),
    *(("alkax", {"secret": SECRET, name: SECRET}) for name in ("tolerance", "max_body", "unsigned", "types")),
    *((profile, {"secret": f"{SECRET}!"}) for profile in ("svix", "adyen", "discord", "sendgrid", "paypal")),
    ("sendgrid", {"secret": f"-----BEGIN PUBLIC KEY-----\n{SECRET}\n-----END PUBLIC KEY-----"}),
]
# A secret's file in place of a profile's, and a secret in a profile.
WRONG_PROFILES = [SECRET, f"{SECRET}\n", f"SECRET={SECRET}", f'extends = "alkax"\nsecret = "{SECRET}"']


def wrong_urls(server, closed_port):
    """Each names one of the test's own servers, or none."""
    login = f"tester:{PASSWORD}@127.0.0.1:{closed_port}"
    urls = [
        f"postgresql://{login}/db",
        f"postgresql://{login}/db?sslmode=wrong",
        f"postgresql://{login}/db?unknown={PASSWORD}",
        f"postgresql://127.0.0.1:{closed_port}/db?password={PASSWORD}&port=wrong",
        f"postgresql://{login}/db\n",
        f"postgresql+psycopg://{login}/db",
        f'"postgresql://{login}/db"',
        f"postgresql:/{login}/db",
        f"postgresql//{login}/db",
        f"{login}/db",
        f"{login}/db?next=https://",
        f"host=127.0.0.1 port={closed_port} password={PASSWORD}",
        f"Host=127.0.0.1;Port={closed_port};Password={PASSWORD}/",
    ]
    if password := urlsplit(server).password:
        urls += [server.replace(password, PASSWORD), f"{server}_missing"]
    return urls


def deliveries():
    """Of each sender that takes the secret: authentic, repeated, changed, forged, late and unusable."""
    for profile in hookonce.profiles():
        for options in (
            {"secret": SECRET},
            {"secret": SECRET, "params": {"verify_token": SECRET}},
            {"token": SECRET},
            {},
        ):
            try:
                source = hookonce.Source(profile, **options)
                call = {"url": URL, "now": 1_800_000_000} | ({} if options else {"secret": SECRET})
                yield from ([profile, options, *request] for request in _requests(source, call))
                break
            except hookonce.ConfigError:
                continue


def _requests(source, call):
    def signed(body, **more):
        delivery = source.sign(body, **call, **more)
        return delivery.body.hex(), delivery.headers, call | {"url": delivery.url or URL}

    payload = {"id": "1", "eventId": "1", PAYLOAD: PAYLOAD}
    body, headers, options = first = signed(json.dumps(payload).encode())
    yield from [first, first, signed(json.dumps(payload, indent=1).encode())]
    yield body + PAYLOAD.encode().hex(), headers, options
    yield body, dict.fromkeys(headers, f"{SECRET}!"), call | {"url": f"{URL}!"}
    yield body, {"authorization": f"Bearer {SECRET}!"}, options
    yield body, headers, options | {"now": 1_800_009_000}
    yield signed(json.dumps({"id": [PAYLOAD], "eventId": {PAYLOAD: 1}}).encode())
    yield signed(f"{PAYLOAD} is not JSON \xff".encode("latin-1"))


def passwords():
    return [PASSWORD, *filter(None, [urlsplit(os.environ.get("HOOKONCE_TEST_POSTGRES", "")).password])]


def find(marks, text):
    """Where a mark's first twelve bytes show: as text, in hex, as a list of numbers or in base64."""
    forms = []
    for mark in marks:
        start = mark.removeprefix("whsec_").encode()[:12]
        forms += [start.decode(), r"\s*".join(f"{byte:02x}" for byte in start), r",\s*".join(map(str, start))]
        forms += [re.escape(base64.b64encode(start[skip:][:9]).decode()) for skip in range(3)]
    found = re.finditer("|".join(forms), text, re.IGNORECASE)
    return [text[max(0, match.start() - 200) : match.end() + 50] for match in found]

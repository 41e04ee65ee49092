"""Fails in every way with marked values, and prints each outcome as people would. See `fail.mjs`."""

# ruff: noqa: B023  (`show` calls each lambda at once)

import asyncio
import json
import logging
import sys
import time
import traceback

import django.conf
import django.test
import flask
import starlette.requests

import hookonce
import hookonce.django
import hookonce.fastapi
import hookonce.flask
from hookonce import Inbox, Ledger, Profile, Source
from tests.stores import connect, run

given = json.load(sys.stdin)
SECRET, PAYLOAD, URL = given["secret"], given["payload"], given["url"]
logging.basicConfig(level=logging.NOTSET, stream=sys.stdout)
django.conf.settings.configure(LOGGING_CONFIG=None, ALLOWED_HOSTS=["*"])


def show(call):
    try:
        value = call()
    except Exception as error:
        return print(repr(error), *traceback.format_exception(error))
    print(repr(value), value, getattr(value, "message", ""))
    if reply := getattr(value, "reply", None):
        print(reply, reply.headers, reply.body)


def fail(*_):
    raise RuntimeError(SECRET, PAYLOAD)


def signed(event_id, event_type="any", **more):
    delivery = alkax.sign(
        json.dumps({"eventId": event_id, "type": event_type, PAYLOAD: PAYLOAD, **more}).encode()
    )
    return delivery.body, delivery.headers


def misconfigure():
    for profile, options in given["wrong_sources"]:
        show(lambda: Source(profile, **options))
    for text in given["wrong_profiles"]:
        show(lambda: Profile.from_toml(text))
    for url in given["wrong_urls"]:
        show(lambda: Inbox(url, store_timeout=5).receive(alkax, *signed("unreachable")))
    body, headers = signed("misused")
    for wrong in (PAYLOAD, {PAYLOAD: SECRET}, [SECRET], SECRET.encode()):
        show(lambda: alkax.judge(wrong, headers))
        show(lambda: alkax.judge(body, wrong))
        show(lambda: alkax.sign(wrong))
        show(lambda: alkax.decide(wrong, wrong))
        show(lambda: inbox.receive(wrong, body, headers))
        show(lambda: Profile.from_toml(wrong))
        for option in ("secret", "now", "context"):
            show(lambda: inbox.receive(alkax, b"", headers, **{option: wrong}))
    show(lambda: Ledger(URL).install())
    show(lambda: Ledger({"password": SECRET}))


def deliver():
    for profile, options, body, headers, call in given["deliveries"]:
        source = Source(profile, **options)
        request = (source, bytes.fromhex(body), headers)
        show(lambda: source)
        show(lambda: source.diagnose(*request[1:], **call))
        show(lambda: inbox.receive(*request, **call))
        show(lambda: ledger.receive(*request, lambda event, tx: print(event), **call))


def misuse_sql(event, tx):
    """The database quotes the value in its error."""
    tx.execute(f'SELECT "{PAYLOAD}".x')


def swallow_sql(event, tx):
    try:
        misuse_sql(event, tx)
    except Exception:
        tx.rollback()


def discard(*_):
    raise hookonce.Discard("unwanted")


def defer(*_):
    raise hookonce.Defer from RuntimeError(PAYLOAD)


async def fail_async(event):
    fail()


def outstay(event):
    while not event.cancelled:
        time.sleep(0.01)
    fail()


def work():
    handlers = [fail, fail_async, discard, defer, print, lambda event: int(event.body)]
    worker = Inbox(URL, max_attempts=2, retry_delay=0.001, on_error=fail, on_dead=fail)
    for number, handler in enumerate([*handlers, lambda event: ledger.handle(event, misuse_sql)]):
        worker.on(alkax, f"handled-{number}")(handler)
        show(lambda: worker.receive(alkax, *signed(f"handled-{number}", f"handled-{number}")))
    show(lambda: worker.drain(concurrency=8))
    show(lambda: worker.drain(concurrency=8, now=time.time() + 60, around=fail))
    worker.close()
    with Inbox(URL, handler_timeout=0.05) as impatient:
        impatient.on(alkax, "slow")(outstay)
        show(lambda: [impatient.receive(alkax, *signed("slow", "slow")), impatient.drain(concurrency=2)])
    show(lambda: worker.receive(alkax, *signed("closed")))
    for action in (fail, misuse_sql, swallow_sql, discard, defer, fail_async):
        show(lambda: ledger.receive(alkax, *signed(action.__name__), action))
    show(lambda: Ledger(fail).receive(alkax, *signed("no connection"), print))


def through_flask(arguments, options, body, headers):
    app = flask.Flask(__name__)
    app.add_url_rule("/", view_func=hookonce.flask.receiver(*arguments, **options))
    answer = app.test_client().post(f"/?token={SECRET}", data=body, headers=headers)
    return answer.status_code, answer.headers, answer.data


def through_django(arguments, options, body, headers):
    request = django.test.RequestFactory().post(f"/?token={SECRET}", body, "text/plain", headers=headers)
    answer = hookonce.django.receiver(*arguments, **options)(request)
    return answer.status_code, answer.headers, answer.content


def through_fastapi(arguments, options, body, headers):
    async def read():
        return {"type": "http.request", "body": body}

    pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/",
        "query_string": f"token={SECRET}".encode(),
        "headers": pairs,
    }
    view = hookonce.fastapi.receiver(*arguments, **options)
    answer = asyncio.run(view(starlette.requests.Request(scope, read)))
    return answer.status_code, answer.headers, answer.body


def serve():
    routes = [
        ((inbox, Source("alkax", secret=f"{SECRET}-other")), {}),
        ((inbox, Source("alkax", secret=SECRET, max_body=10)), {}),
        ((inbox, Source("algebraix", token=SECRET)), {}),
        ((inbox, fail), {}),
        ((inbox, lambda request: SECRET), {}),
        ((inbox, Source("alkax-callback")), {"secret": fail}),
        ((inbox, Source("alkax-callback")), {"secret": lambda request: f" {SECRET}"}),
        ((inbox, alkax), {"context": lambda request: {"body": [PAYLOAD]}}),
        ((ledger, alkax), {"action": misuse_sql}),
    ]
    for through in (through_flask, through_django, through_fastapi):
        answers = [through(*route, *signed("served")) for route in routes]
        print("statuses", *(status for status, *_ in answers), answers)


def operate():
    show(lambda: [inbox, ledger, alkax.sign(PAYLOAD.encode()), inbox.stats(), inbox.metrics()])
    for record in inbox.list(limit=1000) + inbox.list(state="quarantined"):
        event = inbox.get(record.source, record.id, environment=record.environment, state=record.state).event
        show(lambda: [record, event, type(event.json())])
    run(URL, given["break_inbox"])
    show(lambda: inbox.receive(alkax, *signed("refused")))


alkax, inbox = Source("alkax", secret=SECRET), Inbox(URL, store_timeout=60)
ledger = Ledger(lambda: connect(given["ledger"]), store_timeout=60, on_error=fail)
ledger.install()
for part in (misconfigure, deliver, work, serve, operate):
    part()

"""Handlers that use Django's ORM in a long-lived worker."""

import pytest

PROJECT = """
    import django
    from asgiref.sync import sync_to_async
    from django.conf import settings
    from django.db import connection, transaction

    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": URL + ".app"}})
    django.setup()
    inbox = hookonce.Inbox(URL)
    accept(inbox, alkax, "a", "b", "c")

    def query(event):
        with connection.cursor() as cursor:
            cursor.execute("select 1")
"""


@pytest.mark.parametrize("handler", ["query_then_lose_it", "in_async"])
@pytest.mark.parametrize("drain", ["inbox.drain({})", "asyncio.run(inbox.drain_async({}))"])
def test_a_connection_that_was_lost_is_not_used_again(script, inbox_file, handler, drain):
    code = f"""
    def query_then_lose_it(event):
        query(event)
        connection.connection.close()

    async def in_async(event):
        await sync_to_async(query_then_lose_it)(event)

    inbox.on(alkax)({handler})
    print({drain.format("raise_errors=True")})
    """
    assert script(inbox_file, PROJECT + code).finish() == ["3"]


def test_a_drain_leaves_a_tests_transaction_open(script, inbox_file):
    code = """
    inbox.on(alkax)(query)
    with transaction.atomic():
        print(inbox.drain(raise_errors=True), connection.closed_in_transaction)
    """
    assert script(inbox_file, PROJECT + code).finish() == ["3 False"]

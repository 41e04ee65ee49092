"""A strict project: CSRF checks, a login for every view, and a transaction around each request."""

import os

import django
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import Http404
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

import hookonce.django

from .routes import LEDGER_FILE, alkax, ledger_route, routes


def hook(get_response):
    def middleware(request):
        if request.headers.get("x-hook") == "keep":
            len(request.body)
        elif "x-hook" in request.headers:
            request.read()
        return get_response(request)

    return middleware


settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    DATABASES={
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": LEDGER_FILE, "ATOMIC_REQUESTS": True}
    },
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        f"{__name__}.hook",
    ],
)
django.setup()

receiver = getattr(hookonce.django, os.environ["RECEIVER"])
in_atomic_request = ledger_route(hookonce.django.receiver, "default")
views = {
    **routes(receiver, Http404, "default"),
    "response": login_not_required(
        csrf_exempt(lambda request: hookonce.django.response(alkax.unavailable()))
    ),
    "atomic": login_not_required(csrf_exempt(lambda request: in_atomic_request(request))),
    "reply": login_not_required(csrf_exempt(lambda request: alkax.unavailable().reply)),
}
urlpatterns = [path(name, view) for name, view in views.items()]

wsgi = get_wsgi_application()
asgi = get_asgi_application()

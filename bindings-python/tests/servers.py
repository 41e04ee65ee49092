"""Real web servers on loopback, and a client for them."""

import contextlib
import http.client
import socket
import sys
from typing import NamedTuple

from processes import PATIENCE

GUNICORN = "gunicorn --no-control-socket --threads 4 --bind fd://{fd}"
UVICORN = "uvicorn --no-access-log --fd {fd}"


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: http.client.HTTPMessage


class Server:
    """The socket listens before the server starts, so a request simply waits for it."""

    def __init__(self, spawn, command, **options):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
            arguments = command.format(fd=listener.fileno()).split()
            self.process = spawn(sys.executable, "-m", *arguments, pass_fds=[listener.fileno()], **options)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def send(self, path, body=None, headers=(), method="POST"):
        """A body that is an iterator goes chunked."""
        with self.connect() as connection:
            connection.request(method, path, body, {"Content-Type": "application/json", **dict(headers)})
            return answer(connection)

    @contextlib.contextmanager
    def begin(self, path, headers):
        """Sends only the head, and leaves the body to the test."""
        with self.connect() as connection:
            connection.putrequest("POST", path)
            for name, value in headers.items():
                connection.putheader(name, value)
            connection.endheaders()
            yield connection


def answer(connection):
    response = connection.getresponse()
    return Answer(response.status, response.read(), response.headers)

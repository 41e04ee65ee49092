"""What every test server has: a folder, a port, and a process that is always stopped."""

from __future__ import annotations

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeVar

HOST = "127.0.0.1"
# Generous, for a loaded machine.
PATIENCE = 120

ServerT = TypeVar("ServerT", bound="Server")


class Missing(Exception):
    """A server's program is not installed. The message says how to get it."""


class Server(ABC):
    """Runs inside a `with` block. Between `stop` and `start` it keeps its data and its port."""

    how_to_get: str
    # Ends it at once, with nothing flushed.
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        self.password = secrets.token_hex(12)
        self.port = 0
        self._process: subprocess.Popen[bytes] | None = None
        # These servers refuse to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    @property
    @abstractmethod
    def url(self) -> str:
        """For a user who may create databases."""

    def __enter__(self: ServerT) -> ServerT:
        self.folder = self._own(Path(tempfile.mkdtemp(prefix="hookonce-server-")))
        try:
            self._prepare()
            self._start_on_free_port()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Returns once it takes connections."""
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command(), stdout=log, **self._setting())
        deadline = time.monotonic() + PATIENCE
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log()[-2000:]}")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            self._process.wait(PATIENCE)
            self._process = None

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    @abstractmethod
    def _prepare(self) -> None:
        """Fills the folder."""

    @abstractmethod
    def _command(self) -> list[str]: ...

    @abstractmethod
    def _is_ready(self) -> bool:
        """Asks the folder, not the port, which another process may have taken."""

    def _start_on_free_port(self, tries: int = 3) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        try:
            self.start()
        except RuntimeError:
            if tries == 1:
                raise
            self._start_on_free_port(tries - 1)

    def _find(self, program: str, *folders: str) -> str:
        path = os.pathsep.join([*os.get_exec_path(), *folders, "/usr/sbin", "/usr/local/sbin"])
        found = shutil.which(program, path=path)
        if found is None:
            raise Missing(f"{program} is not installed ({self.how_to_get})")
        return found

    def _run(self, *command: str) -> None:
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False, **self._setting())
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout.decode(errors='replace')}")

    def _write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self._own(self.folder / name)

    def _own(self, path: Path) -> Path:
        if self._owner is not None:
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)
        return path

    def _setting(self) -> dict[str, Any]:
        setting = {
            "cwd": self.folder,
            "env": {"PATH": os.environ["PATH"], "LC_ALL": "C", "TMPDIR": str(self.folder)},
            "stdin": subprocess.DEVNULL,
            "stderr": subprocess.STDOUT,
            # Ctrl-C then reaches the tests first, and the server only through `stop`.
            "start_new_session": True,
        }
        if self._owner is None:
            return setting
        return {**setting, "user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}

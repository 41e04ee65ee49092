"""What a handler raises on purpose, and what may be said about anything else that it raises."""

import math
import traceback
from collections.abc import Iterator

from ._native import ConfigError


class Defer(Exception):
    """Run this event later, without using an attempt: something that it depends on has not come yet."""

    seconds: float | None = None

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
            raise ConfigError("Defer takes a number of seconds from 0, or nothing")
        super().__init__(seconds)
        self.seconds = None if seconds is None else float(seconds)


class Discard(Exception):
    """Give this event up at once. `why` is stored, and not logged."""

    why: str = ""

    def __init__(self, why: str) -> None:
        super().__init__(why)
        self.why = str(why)


def describe(error: BaseException) -> tuple[str, str | None, str]:
    """An exception's class, SQLSTATE and stack. Its message and source lines may hold a secret."""
    lines = []
    sqlstate = None
    for link in _chain(error):
        if link is not error:
            lines.append(f"caused by {_class_name(link)}")
        frames = reversed(list(traceback.walk_tb(link.__traceback__)))
        lines += (
            f"  at {frame.f_code.co_name} ({frame.f_code.co_filename}:{line})" for frame, line in frames
        )
        sqlstate = sqlstate or _sqlstate(link)
    return _class_name(error), sqlstate, "\n".join(lines)


def report(error: BaseException) -> str:
    """`describe`, as text for the log."""
    name, sqlstate, stack = describe(error)
    return f"{name} (SQLSTATE {sqlstate})\n{stack}" if sqlstate else f"{name}\n{stack}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _class_name(error: BaseException) -> str:
    kind = type(error)
    plain = kind.__module__ in ("builtins", "__main__")
    return kind.__qualname__ if plain else f"{kind.__module__}.{kind.__qualname__}"


def _sqlstate(error: BaseException) -> str | None:
    """psycopg 3 and asyncpg call it `sqlstate`, and psycopg2 `pgcode`. An ORM's error is caused by these."""
    try:
        code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
    except Exception:  # An exception's own `__getattr__` may raise anything.
        return None
    return code if isinstance(code, str) and len(code) == 5 and code.isalnum() else None

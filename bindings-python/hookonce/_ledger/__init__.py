"""The ledger: an event's receipt and its business action in the application's own transaction.

Rust writes the SQL and decides what the answers mean. `call` passes its steps on, `database` finds the
driver, and each `*_driver` module knows one library, which is imported only when it is used.
"""

from .driver import AsyncDriver, Driver
from .ledger import AsyncLedger, Ledger

__all__ = ["AsyncDriver", "AsyncLedger", "Driver", "Ledger"]

"""Django's backend, with a guard: PostgreSQL ends a transaction that a frozen worker holds open, and so frees its rows.

The timeout is no start-up parameter, as PgBouncer refuses or drops those. A direct connection sets it once. Behind a
pooler each transaction may get another session, shared with other programs, so there each sets it for itself alone.
"""

from typing import Any
from weakref import WeakSet

from django.conf import settings
from django.db.backends.postgresql import base

_TIMEOUT = "idle_in_transaction_session_timeout"
_behind_pooler: WeakSet[Any] = WeakSet()


class DatabaseWrapper(base.DatabaseWrapper):
    def guard_transaction(self) -> None:
        """Call this after a `BEGIN` in plain SQL. `atomic` does so by itself."""
        if self.connection in _behind_pooler:
            with self.wrap_database_errors:
                self.connection.execute(f"SET LOCAL {_TIMEOUT} = {_milliseconds()}")

    def _configure_connection(self, connection: Any) -> bool:
        """Once for each new connection. A pooler tells its clients a process id that it has made up."""
        if _TIMEOUT not in self.settings_dict["OPTIONS"].get("options", ""):  # DATABASE_URL may set its own
            is_direct = connection.execute(
                "SELECT set_config(%s, %s, false) WHERE pg_backend_pid() = %s",
                [_TIMEOUT, str(_milliseconds()), connection.info.backend_pid],
            ).fetchone()
            if not is_direct:
                _behind_pooler.add(connection)
        return bool(super()._configure_connection(connection))  # type: ignore[misc]

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit:
            self.guard_transaction()


def _milliseconds() -> int:
    return int(settings.LEASE_SECONDS * 1000)

"""SQLite, with all writers taking turns, whichever thread or process they are in.

SQLite's own writers wait by sleeping, so one that begins again at once keeps the others out for as
long as it likes. And up to 3.51.2, a checkpoint beside another connection's write can corrupt.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from studyapp.runtime.sqlite.turns import Turn

WRITES = ("INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.execute_wrappers.append(self._lone_writes_in_turn)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        self._turn = Turn(Path(self.settings_dict["NAME"]).resolve(), conn_params["timeout"])
        return connection

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For a write outside a transaction. A transaction takes its turn by itself."""
        self._turn.take()
        try:
            yield
        finally:
            self._turn.end()

    def _lone_writes_in_turn(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.in_atomic_block or not sql.startswith(WRITES):
            return execute(sql, *rest)
        with self.turn():
            return execute(sql, *rest)

    def _start_transaction_under_autocommit(self) -> None:
        self._turn.take()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._turn.end()
            raise

    def commit(self) -> None:
        super().commit()  # if it fails, Django rolls back or else closes
        self._turn.end()

    def rollback(self) -> None:
        super().rollback()
        self._turn.end()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._turn.close()

"""Transactions that suit both databases, and making deleted data leave the disk."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

RETRY_SECONDS = 2
_sqlite_turn = threading.Lock()
_retrying = threading.Lock()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. SQLite's own writers wait by sleeping, so this process's queue here."""
    with _sqlite_turn if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """All reads within see one moment of the database, and hold up no player."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # Not `atomic`, which would take the write lock.
        connection.cursor().execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            connection.cursor().execute("RELEASE snapshot")
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def scrub() -> None:
    """SQLite zeroes what it deletes (`secure_delete`), but its log still holds the old pages.

    A running report keeps the log from being emptied, so this tries again until that has ended.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    if not _empty_log() and _retrying.acquire(blocking=False):
        threading.Thread(target=_empty_log_later, daemon=True).start()


def _empty_log() -> bool:
    # In turn with the writers: up to SQLite 3.51.2, a checkpoint beside a write can corrupt.
    with _sqlite_turn, connection.cursor() as cursor:
        # The checkpoint holds up writers while it waits for readers, so it must not wait long.
        [usual_wait] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 50")
        try:
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")
    return not is_busy


def _empty_log_later() -> None:
    try:
        while not _empty_log():
            time.sleep(RETRY_SECONDS)
    finally:
        _retrying.release()
        connection.close()

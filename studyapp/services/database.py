"""Transactions that suit both databases, and making deleted data leave the disk."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import cast

from django.db import connection, transaction
from django.db.models import Model

from studyapp.runtime.sqlite.base import DatabaseWrapper

RETRY_SECONDS = 2
_retrying = threading.Lock()

writing = transaction.atomic  # on SQLite it holds up every player, so keep it short


def insert_rows(model: type[Model], rows: Sequence[Mapping[str, object]]) -> None:
    """Rows by column, as the database takes them. `bulk_create` holds it five times as long."""
    if rows:
        columns = ", ".join(map(connection.ops.quote_name, rows[0]))
        values = ", ".join(["%s"] * len(rows[0]))
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({values})",
                list(map(itemgetter(*rows[0]), rows)),
            )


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
    if connection.vendor == "sqlite":
        transaction.on_commit(_empty_log_now_or_later)


def _empty_log_now_or_later() -> None:
    if not _empty_log() and _retrying.acquire(blocking=False):
        threading.Thread(target=_empty_log_later, daemon=True).start()


def _empty_log() -> bool:
    with connection.cursor() as cursor, cast(DatabaseWrapper, connection).turn():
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

"""Backups: a zip of the images, the secret, and the database as SQLite, whichever is in use."""

import os
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, connections, transaction

from studyapp.errors import StudyError
from studyapp.importers.archives import unpack_within
from studyapp.models import Account, ConceptSet, Patch
from studyapp.runtime.disk_space import require_room
from studyapp.runtime.scratch import scratch_folder
from studyapp.services.data_folder import prepare_data_folder, refuse_newer_database
from studyapp.services.database import snapshot
from studyapp.tiles import tile_path, undate

DATABASE = "db.sqlite3"
SECRET = "secret_key"
VERSION_FILE = "conceptmatch-backup"
VERSION = "1"
STAMP = "last_backup"  # an empty file in the data folder, whose date is the last backup's
COPY = "backup"  # the alias of the SQLite copy
MAX_FILES = 5_000_000
BATCH = 2000


def back_up(file: Path) -> list[Path]:
    """Returns the images that are missing, which are no reason to go without the answers."""
    if file.exists():
        raise StudyError(f"{file} exists already; choose a new name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(file.parent) as scratch:
        copy, partial = scratch / DATABASE, scratch / "backup.zip"
        require_room(scratch, _database_bytes())
        _copy_database(copy)
        partial.touch(mode=0o600)
        # Tiles never change or go, so those that the copy names are all still there.
        with _opened(copy):
            pairs = Patch.objects.using(COPY).values_list("tile", "square_tile")
            tiles = {tile_path(name) for pair in pairs for name in pair}
        missing = sorted(path for path in tiles if not path.is_file())
        images = sorted(tiles.difference(missing))
        require_room(scratch, sum(path.stat().st_size for path in (copy, *images)))
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.writestr(VERSION_FILE, VERSION)
            archive.write(copy, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            translations = filter(Path.is_file, (settings.DATA_DIR / "locale").rglob("*"))
            for path in (settings.SECRET_FILE, *translations, *images):
                archive.write(path, path.relative_to(settings.DATA_DIR))
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(file)
    with suppress(OSError):  # a backup to another disk is good even if this one is full
        (settings.DATA_DIR / STAMP).touch()
    return missing


def last_backup_time() -> datetime | None:
    stamp = settings.DATA_DIR / STAMP
    return datetime.fromtimestamp(stamp.stat().st_mtime, UTC) if stamp.exists() else None


def restore(file: Path) -> None:
    """All of it or, on an error, no record. A backup of an earlier release is migrated."""
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_folder() as folder:
        unpack_within(file, folder, str(file), shutil.disk_usage(folder).free, MAX_FILES)
        if not all((folder / name).is_file() for name in (VERSION_FILE, DATABASE, SECRET)):
            raise StudyError(f"{file} is not a backup of conceptmatch.")
        if (folder / VERSION_FILE).read_bytes() != VERSION.encode():
            raise StudyError(f"{file} is from a later release; upgrade conceptmatch first.")
        prepare_data_folder(is_restoring=True)
        if Account.objects.exists() or ConceptSet.objects.exists():
            raise StudyError(
                "This database holds data already, and nothing was changed. Point "
                "CONCEPTMATCH_DATA (and DATABASE_URL, if set) at an empty one."
            )
        with _opened(folder / DATABASE):
            try:
                refuse_newer_database(connections[COPY])
                call_command("migrate", database=COPY, verbosity=0, skip_checks=True)
            except DatabaseError as error:
                raise StudyError(f"The database in {file} is damaged: {error}.") from error
            for tile in (folder / "tiles").glob("*.jpg"):
                undate(tile.replace(tile_path(tile.stem)))
            if (folder / "locale").is_dir():
                shutil.copytree(folder / "locale", settings.DATA_DIR / "locale", dirs_exist_ok=True)
            (folder / SECRET).chmod(0o600)
            (folder / SECRET).replace(settings.SECRET_FILE)
            _fill_database()


def _fill_database() -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        connections[COPY].ensure_connection()
        connections[COPY].connection.backup(connection.connection)
    else:
        _copy_tables(COPY, "default")


def _database_bytes() -> int:
    of_sqlite = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    of_postgresql = "SELECT pg_database_size(current_database())"
    with connection.cursor() as cursor:
        cursor.execute(of_sqlite if connection.vendor == "sqlite" else of_postgresql)
        return int(cursor.fetchone()[0])


def _copy_database(copy: Path) -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(copy)) as target:
            connection.connection.backup(target)  # in one step, which reads one moment
            target.execute("PRAGMA journal_mode=DELETE")
        return
    with _opened(copy):
        call_command("migrate", database=COPY, verbosity=0, skip_checks=True)
        with snapshot():
            _copy_tables("default", COPY)


@contextmanager
def _opened(copy: Path) -> Iterator[None]:
    described = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": copy}}
    connections.settings[COPY] = connections.configure_settings(described)["default"]
    try:
        yield
    finally:
        connections[COPY].close()
        del connections[COPY], connections.settings[COPY]


def _copy_tables(source: str, target: str) -> None:
    """Foreign keys are checked at the commit, so the order of the tables is free."""
    models = list(apps.get_app_config("studyapp").get_models(include_auto_created=True))
    with transaction.atomic(target):
        for model in models:
            rows = model._default_manager.using(source).order_by("pk").iterator(BATCH)
            while batch := list(islice(rows, BATCH)):
                model._default_manager.using(target).bulk_create(batch)
        with connections[target].cursor() as cursor:
            for statement in connections[target].ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)

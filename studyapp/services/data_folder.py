"""The data folder: database, tiles and secret."""

from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from studyapp.errors import StudyError
from studyapp.runtime import scratch


def prepare_data_folder(is_restoring: bool = False) -> None:
    """Create what is missing and apply new migrations. Nothing that is there is lost."""
    is_new = not settings.SECRET_FILE.exists()
    if is_new:
        settings.DATA_DIR.mkdir(parents=True, exist_ok=True)
        settings.DATA_DIR.chmod(0o700)
    elif not is_restoring:
        _require_database()  # an empty one in its place would hide the loss
    settings.TILE_DIR.mkdir(exist_ok=True)
    scratch.sweep()
    if _needs_migration():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if is_new:
        partial = settings.SECRET_FILE.with_suffix(".partial")
        partial.touch(mode=0o600)
        partial.write_text(settings.SECRET_KEY)
        partial.replace(settings.SECRET_FILE)


def require_data_folder() -> None:
    if not settings.SECRET_FILE.exists():
        raise StudyError(
            f"There is no data folder at {settings.DATA_DIR}. Run `conceptmatch init` to make "
            "one, or set CONCEPTMATCH_DATA to the one you have."
        )
    _require_database()
    if _needs_migration():
        raise StudyError("The database is not up to date. Run `conceptmatch init`.")


def refuse_newer_database(database: BaseDatabaseWrapper) -> MigrationExecutor:
    executor = MigrationExecutor(database)
    known, applied = executor.loader.disk_migrations, executor.loader.applied_migrations
    if any(app == "studyapp" and (app, name) not in known for app, name in applied):
        raise StudyError("That database is from a later release; upgrade conceptmatch first.")
    return executor


def _require_database() -> None:
    file = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite" and not Path(file).exists():
        raise StudyError(
            f"The database {file} is missing. Put it back, restore a backup, or set DATABASE_URL "
            "as before. To start afresh, point CONCEPTMATCH_DATA at a new folder."
        )


def _needs_migration() -> bool:
    executor = refuse_newer_database(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))

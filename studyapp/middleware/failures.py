"""Failing storage, and errors that users are meant to read, become pages."""

import logging
import os
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse

from studyapp.errors import BusyError, StudyError
from studyapp.middleware import error_pages

logger = logging.getLogger(__name__)


class FailurePages:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        is_file = connection.vendor == "sqlite"
        self._file = os.fspath(connection.settings_dict["NAME"]) if is_file else None
        self._inode = self._current_inode()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # SQLite goes on committing to a deleted file, so no reply may leave unless it is there.
        if self._current_inode() != self._inode:
            return self._database_gone(request)
        response = self.get_response(request)
        if self._current_inode() != self._inode:
            return self._database_gone(request)
        if response.status_code == 405:  # Django's own is a blank page
            return error_pages.wrong_method(request, response["Allow"])
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError | OSError):
            logger.error("Storage failed. %s: %s", type(error).__name__, error)
            return error_pages.cannot_save(request)
        if isinstance(error, StudyError):
            status = 503 if isinstance(error, BusyError) else 409
            return error_pages.problem(request, "That did not work", str(error), status)
        return None

    def _database_gone(self, request: HttpRequest) -> HttpResponse:
        logger.error(
            "Storage failed. %s is gone or was replaced. Put it back, or restart.", self._file
        )
        return error_pages.cannot_save(request)

    def _current_inode(self) -> int | None:
        try:
            return os.stat(self._file).st_ino if self._file else None
        except OSError:
            return None

"""Players' requests that wait together share one transaction, and so one sync of the disk.

No reply is released before that transaction is committed.
"""

import io
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import DatabaseError, close_old_connections, transaction
from django.http import HttpResponseBase

JOINING_SECONDS = 0.1  # then the group is committed, and other writers get their turn


@dataclass
class _Job:
    environ: dict[str, Any]
    body: bytes
    reply: Future[HttpResponseBase] = field(default_factory=Future)


class GroupCommitter:
    """For SQLite, which takes one writer at a time."""

    def __init__(self, handler: WSGIHandler) -> None:
        self._handler = handler
        self._queue: SimpleQueue[_Job] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, environ: dict[str, Any], body: bytes) -> Future[HttpResponseBase]:
        job = _Job(environ, body)
        job.reply.set_running_or_notify_cancel()  # so that nobody can cancel it
        self._queue.put(job)
        return job.reply

    def _serve(self) -> None:
        while True:
            group = [self._queue.get()]
            try:
                responses = self._respond_together(group)
            except Exception:
                # Nothing of the group is stored. Alone, each succeeds or meets its own error.
                for job in group:
                    self._respond_alone(job)
            else:
                for job, response in zip(group, responses, strict=True):
                    job.reply.set_result(response)

    def _respond_together(self, group: list[_Job]) -> list[HttpResponseBase]:
        """Those who arrive meanwhile join the group."""
        responses = []
        with transaction.atomic():
            closes_at = time.monotonic() + JOINING_SECONDS
            for job in group:
                responses.append(self._respond(job))
                # On a full or failing disk, SQLite may have rolled back the others' work too.
                if responses[-1].status_code >= 500 or transaction.get_rollback():
                    raise DatabaseError
                if time.monotonic() < closes_at and not self._queue.empty():
                    group.append(self._queue.get())
        return responses

    def _respond_alone(self, job: _Job) -> None:
        try:
            close_old_connections()
            job.reply.set_result(self._respond(job))
        except Exception as error:
            job.reply.set_exception(error)

    def _respond(self, job: _Job) -> HttpResponseBase:
        """Without the signals of a request, which would close a connection in a transaction."""
        request = WSGIRequest(job.environ | {"wsgi.input": io.BytesIO(job.body)})
        try:
            return self._handler.get_response(request)
        finally:
            request.close()

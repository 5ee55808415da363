"""Files on their way in and out, none of which is ever whole in memory."""

import mimetypes
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from studyapp.models import Study
from studyapp.runtime.background import stream_from_background
from studyapp.runtime.disk_space import write_if_room
from studyapp.runtime.scratch import scratch_folder


def make_download(
    study: Study, name: str, make: Callable[[], Iterable[bytes]]
) -> StreamingHttpResponse:
    """`make` runs in the background process, and its pieces touch no disk."""
    size, pieces = stream_from_background(make)
    headers = {
        "Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream",
        "Content-Disposition": content_disposition_header(True, f"{study.slug}-{name}"),
    }
    if size is not None:
        headers["Content-Length"] = str(size)
    return StreamingHttpResponse(pieces, headers=headers)


@contextmanager
def on_disk(uploads: Sequence[UploadedFile[bytes]]) -> Iterator[dict[Path, str]]:
    """Each upload's path, with its name."""
    with scratch_folder() as folder:
        names = {}
        for number, upload in enumerate(uploads):
            path = folder / str(number)
            write_if_room(path, upload.chunks())
            names[path] = upload.name or "upload"
        yield names

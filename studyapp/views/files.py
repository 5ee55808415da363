"""Files on their way in and out. They pass through the disk, never whole through memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse

from studyapp.models import Study
from studyapp.runtime.background import run_in_background
from studyapp.runtime.scratch import scratch_folder


def make_download(write: Callable[[Study, Path], None], study: Study, name: str) -> FileResponse:
    """`write` runs in the background process."""
    with scratch_folder() as folder:
        run_in_background(write, study, folder / name)
        stream = (folder / name).open("rb")  # readable even once its folder is gone
    response = FileResponse(stream, as_attachment=True, filename=f"{study.slug}-{name}")
    response.block_size = 2**18
    return response


@contextmanager
def on_disk(uploads: Sequence["UploadedFile[bytes]"]) -> Iterator[dict[Path, str]]:
    """Each upload's path, with its name."""
    with scratch_folder() as folder:
        names = {}
        for number, upload in enumerate(uploads):
            path = folder / str(number)
            with path.open("wb") as file:
                file.writelines(upload.chunks())
            names[path] = upload.name or "upload"
        yield names

"""Files on their way in and out. They pass through the disk, never whole through memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse

from studyapp.models import Study
from studyapp.runtime.background import by_name, run_in_background
from studyapp.runtime.scratch import scratch_folder


def make_download(writer: str, study: Study, name: str, *more: object) -> FileResponse:
    """A download that `writer(study, path, *more)` makes in another process."""
    with scratch_folder() as folder:
        run_in_background(by_name, writer, study, folder / name, *more)
        stream = (folder / name).open("rb")  # readable even once its folder is gone
    response = FileResponse(stream, as_attachment=True, filename=f"{study.slug}-{name}")
    response.block_size = 2**18
    return response


@contextmanager
def on_disk(uploads: Sequence["UploadedFile[bytes]"]) -> Iterator[dict[Path, str]]:
    """Each upload's path, with its name."""
    with scratch_folder() as folder:
        names = {folder / str(number): one.name or "upload" for number, one in enumerate(uploads)}
        for path, upload in zip(names, uploads, strict=True):
            with path.open("wb") as file:
                file.writelines(upload.chunks())
        yield names

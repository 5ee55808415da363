"""A study's exports, all from one moment: written to a folder, or flowing to a browser."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from studyapp.analysis.writing.text_files import Csv
from studyapp.analysis.writing.zips import as_zip
from studyapp.errors import StudyError
from studyapp.exports.names import ARCHIVE, EXPORTS, MARK, PACKAGE
from studyapp.exports.tables import StudyTables
from studyapp.models import State, Study
from studyapp.runtime.disk_space import write_if_room
from studyapp.runtime.scratch import scratch_folder
from studyapp.services.database import snapshot

# SciPy and Matplotlib take longer to load than the answers to write.
lazy from studyapp.exports.documents import documents_of
lazy from studyapp.exports.package import package_of

WRITERS = 3  # threads, so that compressing and writing go on beside formatting
Files = dict[str, Iterable[bytes]]  # by path; the large ones are made as they are read


def export_study(study: Study, out: Path, names: Sequence[str] = ()) -> list[Path]:
    """These exports, or all. An earlier export of this study is replaced, and no other file.

    If one cannot be written, none is.
    """
    if study.state == State.DRAFT:
        raise StudyError(f"{study.slug} is a draft, so it has no data yet.")
    names = list(dict.fromkeys([MARK, *(names or EXPORTS)]))
    mark = out / MARK
    is_of_this_study = mark.is_file() and mark.read_bytes() == study.frozen_design.document.encode()
    if not is_of_this_study and (taken := [name for name in EXPORTS if (out / name).exists()]):
        raise StudyError(
            f"{out / taken[0]} exists and is not from this study; choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    with snapshot():
        files = _files(StudyTables(Study.objects.get(pk=study.pk)), names)
    with scratch_folder(out) as scratch:
        _write_all(files, scratch)
        for path in files:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).replace(out / path)
    return [out / name for name in names]


def _write_all(files: Files, folder: Path) -> None:
    paths = [folder / path for path in files]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write_if_room, paths, files.values()))


def download(study: Study, name: str) -> Iterable[bytes]:
    """One export, or a zip of them all."""
    with snapshot():
        data = StudyTables(Study.objects.get(pk=study.pk))
        if name != ARCHIVE:
            return _files(data, [name])[name]
        files = {f"{study.slug}/{path}": pieces for path, pieces in _files(data, EXPORTS).items()}
    return as_zip(files, time.gmtime()[:6], data.is_large)


def _files(data: StudyTables, names: Sequence[str]) -> Files:
    """All that needs the database or can fail is done here, so a slow reader holds up nobody."""
    files: Files = {}
    if MARK in names:
        files[MARK] = [data.study.frozen_design.document.encode()]
    if "answers.csv" in names:
        files["answers.csv"] = Csv(data.answers)
    if "participants.csv" in names:
        files["participants.csv"] = Csv(data.participants)
    if PACKAGE in names:
        files[PACKAGE] = package_of(data)
    if rest := [name for name in names if name not in files]:
        files |= documents_of(data, rest)
    return files

"""Writing a study's exports, each file whole or not at all, and all from one moment."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from studyapp.analysis.writing import write_csv
from studyapp.errors import StudyError
from studyapp.exports.names import ARCHIVE, EXPORTS, MARK, PACKAGE
from studyapp.exports.tables import StudyTables
from studyapp.models import State, Study
from studyapp.runtime.scratch import scratch_folder
from studyapp.services.database import snapshot


def export_study(study: Study, out: Path, names: Sequence[str] = ()) -> list[Path]:
    """These exports, or all. An earlier export of this study is replaced, and no other file."""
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
    with scratch_folder(out) as scratch:
        _write(study, scratch, names)
        for name in names:
            made = scratch / name
            for file in sorted(made.rglob("*.*")) if made.is_dir() else [made]:
                target = out / file.relative_to(scratch)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    return [out / name for name in names]


def write_download(study: Study, path: Path) -> None:
    """The export that `path` is named for, or a zip of them all."""
    if path.name != ARCHIVE:
        _write(study, path.parent, [path.name])
        return
    export_study(study, path.parent / study.slug)
    shutil.make_archive(str(path.with_suffix("")), "zip", path.parent, study.slug)


def _write(study: Study, folder: Path, names: Sequence[str]) -> None:
    with snapshot():
        data = StudyTables(Study.objects.get(pk=study.pk))
        tables = {"answers.csv": data.answers, "participants.csv": data.participants}
        for name in tables.keys() & names:
            write_csv(folder / name, tables[name])
        if MARK in names:
            (folder / MARK).write_bytes(study.frozen_design.document.encode())
        if PACKAGE in names:
            from studyapp.exports.package import write_package  # only now, since it loads NumPy

            write_package(data, folder / PACKAGE)
        if rest := [name for name in names if name not in (*tables, MARK, PACKAGE)]:
            # Only now, since SciPy and Matplotlib take longer to load than the answers to write.
            from studyapp.exports import documents

            documents.write(data, folder, rest)

"""Writing study.zip, with which anyone can run the same study. It holds nothing about a person."""

import hashlib
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from operator import itemgetter
from pathlib import Path

import msgspec
import safetensors.numpy

from studyapp.analysis.writing import Escape, Table, write_csv
from studyapp.design.design_file import as_toml
from studyapp.design.material import Tile
from studyapp.exports.tables import StudyTables
from studyapp.importers import packages
from studyapp.models import ConceptSet
from studyapp.services.design_files import design_of
from studyapp.services.questions import embeddings_of, stored_questions
from studyapp.text_templates import render_text
from studyapp.tiles import intact_tile_path

Shown = dict[str, set[Tile]]  # by concept


def write_package(data: StudyTables, path: Path) -> None:
    study, shown = data.study, _shown_tiles(data)
    tiles = sorted({tile.file for tiles in shown.values() for tile in tiles})
    vectors = embeddings_of(data.concept_sets, study.square_crops)
    # Photos go by number, since a file's name may be a person's.
    photos: defaultdict[str, str] = defaultdict(map(str, count(1)).__next__)
    bundles = [_packed(concept_set, data, shown, photos) for concept_set in data.concept_sets]
    texts = {
        "README.md": render_text("exports/package.md", {"study": study}),
        packages.DESIGN: as_toml(design_of(study)),
        packages.FROZEN: study.frozen_design.document,
        "texts/consent.md": study.current_consent()[1],
        "texts/instructions.md": study.instructions_text,
        "texts/debrief.md": study.debrief_text,
    }
    folder = path.with_name(f"{path.name}.parts")
    (folder / "texts").mkdir(parents=True)
    for name, text in texts.items():
        if text:
            (folder / name).write_bytes(text.encode())
    (folder / packages.MATERIAL).write_bytes(
        msgspec.json.encode(packages.PackedMaterial(bundles, study.removals))
    )
    (folder / packages.EMBEDDINGS).write_bytes(
        safetensors.numpy.save({tile: vectors[tile] for tile in tiles if tile in vectors})
    )
    answers = _anonymous_answers(data)
    write_csv(folder / "answers.csv", answers)
    write_csv(folder / "codebook.csv", _their_codebook(data, answers))
    _zip(folder, tiles, path)
    shutil.rmtree(folder)


def _shown_tiles(data: StudyTables) -> Shown:
    shown: Shown = defaultdict(set)
    for question in stored_questions(data.study, data.concepts).values():
        shown[question.groups[0].concept].update(question.examples)
        for group in question.groups:
            shown[group.concept].update(group.tiles)
    return shown


def _packed(
    concept_set: ConceptSet, data: StudyTables, shown: Shown, photos: Mapping[str, str]
) -> packages.PackedBundle:
    concepts = [
        {
            "name": concept.name,
            "patches": [
                {"tile": file, "rank": rank, "shape": shape, "photo": photos[photo]}
                for file, photo, rank, shape in sorted(shown[label])
            ],
        }
        for label, concept in data.concepts.items()
        if concept.concept_set == concept_set and label in shown
    ]
    fields = {
        **{name: getattr(concept_set, name) for name in packages.PackedBundle.__struct_fields__},
        "provenance": {"digest": concept_set.digest} | concept_set.provenance,
        "concepts": concepts,
    }
    return msgspec.convert(fields, packages.PackedBundle)


def _anonymous_answers(data: StudyTables) -> Table:
    # A recruiting service knows when each of its people played, and anyone can type their name.
    identifying = ("answered_at", *data.study.task.typed_columns)
    columns = [column for column in data.answers.columns if column not in identifying]
    cells_of = itemgetter(*map(data.answers.columns.index, columns))
    return Table(columns, lambda escape: map(cells_of, data.answers.rows(escape)))


def _their_codebook(data: StudyTables, answers: Table) -> Table:
    def rows(escape: Escape) -> Iterator[Sequence[object]]:
        for table, column, meaning in data.codebook.rows(escape):
            if table == "answers" and column in answers.columns:
                yield table, column, meaning

    return Table(data.codebook.columns, rows)


def _zip(folder: Path, tiles: list[str], path: Path) -> None:
    """Undated, so that the same study gives the same bytes."""
    checksums = {}
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = _entry(file.relative_to(folder).as_posix(), zipfile.ZIP_DEFLATED)
            entry.file_size = file.stat().st_size  # tells whether it needs ZIP64
            with file.open("rb") as source, archive.open(entry, "w") as target:
                checksums[entry.filename] = hashlib.file_digest(source, "sha256").hexdigest()
                source.seek(0)
                shutil.copyfileobj(source, target)
        index = msgspec.json.encode(packages.PackageIndex(packages.FORMAT, checksums))
        archive.writestr(_entry(packages.INDEX), msgspec.json.format(index))
        for tile in tiles:
            archive.writestr(_entry(packages.tile_entry(tile)), intact_tile_path(tile).read_bytes())


def _entry(name: str, compression: int = zipfile.ZIP_STORED) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = compression, 0o644 << 16
    return entry

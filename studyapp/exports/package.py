"""Making study.zip, with which anyone can run the same study. It holds nothing about a person."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

import msgspec
import safetensors.numpy

from studyapp.analysis.writing.tables import Table
from studyapp.analysis.writing.text_files import Csv
from studyapp.analysis.writing.zips import as_zip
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


def package_of(data: StudyTables) -> Iterator[bytes]:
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
    # A recruiting service knows when each of its people played, and anyone can type their name.
    answers = data.answers.without(["answered_at", *study.task.typed_columns])
    meanings = [("answers", column, data.meanings["answers"][column]) for column in answers.columns]
    embeddings = {tile: vectors[tile] for tile in tiles if tile in vectors}
    files: dict[str, Iterable[bytes]] = {
        **{name: [text.encode()] for name, text in texts.items() if text},
        packages.MATERIAL: [msgspec.json.encode(packages.PackedMaterial(bundles, study.removals))],
        packages.EMBEDDINGS: [safetensors.numpy.save(embeddings)],
        "answers.csv": Csv(answers),
        "codebook.csv": Csv(Table.of_rows(data.codebook.columns, meanings)),
    }
    images = {packages.tile_entry(tile): _read_later(intact_tile_path(tile)) for tile in tiles}
    return as_zip(_with_index(files) | images, is_large=data.is_large)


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


def _with_index(files: Mapping[str, Iterable[bytes]]) -> dict[str, Iterable[bytes]]:
    """The index comes last, and has the checksums of the files that have passed by then."""
    checksums = {}

    def passing(name: str) -> Iterator[bytes]:
        checksum = hashlib.sha256()
        for piece in files[name]:
            checksum.update(piece)
            yield piece
        checksums[name] = checksum.hexdigest()

    def index() -> Iterator[bytes]:
        yield msgspec.json.format(
            msgspec.json.encode(packages.PackageIndex(packages.FORMAT, checksums))
        )

    return {**{name: passing(name) for name in sorted(files)}, packages.INDEX: index()}


def _read_later(path: Path) -> Iterator[bytes]:
    yield path.read_bytes()

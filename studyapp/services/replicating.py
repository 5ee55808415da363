"""Making a draft from another site's study.zip, whole or not at all."""

import secrets
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
import safetensors.numpy
from django.db import transaction
from django.utils import timezone

from studyapp.design.conditions import Origin, completed
from studyapp.design.dealing import Place
from studyapp.design.material import Tile
from studyapp.design.pool import DrawnQuestion, Group, check_sizes
from studyapp.errors import StudyError
from studyapp.importers.archives import unpack
from studyapp.importers.packages import (
    FROZEN,
    MATERIAL,
    FrozenQuestion,
    Package,
    PackedBundle,
    read_package,
)
from studyapp.models import Account, Concept, ConceptSet, Embeddings, Patch, Study
from studyapp.runtime.scratch import scratch_folder
from studyapp.services.database import insert_rows
from studyapp.services.design_files import study_of
from studyapp.services.designing import settle, store_questions, validate
from studyapp.services.library import concepts_by_label, delete_unused_excerpts
from studyapp.services.studies import log
from studyapp.tasks.interface import Vectors
from studyapp.tiles import store_tile

Tiles = dict[str, dict[str, Tile]]  # by concept, then by file


def import_study(
    path: Path, name: str, slug: str, is_rehearsal: bool | None = None, by: Account | None = None
) -> Study:
    """`name` is what messages call the file. The package's answers stay in it."""
    validate(Study(slug=slug, methods=["any"]))
    with scratch_folder() as scratch:
        unpack(path, scratch, name)
        try:
            package = read_package(scratch)
            study = _draft_of(package, slug, is_rehearsal)
            questions = _questions_of(package, study)
        except StudyError as error:
            raise StudyError(f"{name} is refused: {str(error).rstrip('.')}.") from error
        for tile in package.tiles:
            store_tile(tile.read_bytes())
    excerpts = []
    try:
        for bundle in package.material.bundles:
            excerpts.append(_store(bundle, package.embeddings))
        concepts = concepts_by_label(excerpts)
        with transaction.atomic():
            validate(study)  # again, since another may have taken the slug meanwhile
            study.save()
            study.members.set([by] if by else [])
            study.concept_sets.set(excerpts)
            store_questions(study, questions, concepts)
            original = f"{package.frozen.slug} (SHA-256 {package.frozen_hash})"
            log(study, by, f"Imported the design and the questions of {original}.")
    finally:
        delete_unused_excerpts([excerpt.pk for excerpt in excerpts])
    return study


def _draft_of(package: Package, slug: str, is_rehearsal: bool | None) -> Study:
    frozen, bundles = package.frozen, package.material.bundles
    study = study_of(
        slug, package.design, frozen.is_rehearsal if is_rehearsal is None else is_rehearsal
    )
    study.conditions = completed(package.design.conditions, {bundle.origin for bundle in bundles})
    study.pool_size, study.patch_ranks = frozen.pool_size, frozen.patch_ranks
    study.left_out, study.removals = frozen.left_out, package.material.removals
    study.is_sample = any(bundle.is_sample for bundle in bundles)
    study.copied_from = frozen.slug
    settle(study)
    check_sizes(len(study.methods), study.questions_per_game, study.pool_size)
    return study


def _questions_of(package: Package, study: Study) -> list[DrawnQuestion]:
    """They must be such as the app could have drawn. The audit then checks them like any others."""
    bundle_of: dict[str, PackedBundle] = {}
    tiles: Tiles = {}
    _refuse_repeats(map(str, package.material.bundles))
    for bundle in package.material.bundles:
        for concept in bundle.concepts:
            label = f"{bundle}/{concept.name}"
            _refuse_repeats([*tiles.keys() & {label}, label])
            _refuse_repeats(f"{label}, rank {patch.rank}" for patch in concept.patches)
            bundle_of[label] = bundle
            tiles[label] = {patch.tile: Tile(patch.tile, patch.photo) for patch in concept.patches}
    questions, rules = package.frozen.questions, study.rules
    places = [Place(question.method, question.slot) for question in questions]
    if places != rules.common_places + rules.pool_places:
        raise StudyError(f"the questions in {FROZEN} are not those that its design calls for")
    conditions, drawn = {condition.name: condition for condition in study.conditions}, []
    for number, question in enumerate(questions, 1):
        if not _is_whole(question, study, tiles):
            raise StudyError(f"question {number} does not show the images that its task needs")
        groups = [
            Group(group.concept, [tiles[group.concept][file] for file in group.tiles])
            for group in question.groups
        ]
        examples = [tiles[groups[0].concept][file] for file in question.example.split()]
        bundle, condition = (
            bundle_of[groups[study.task.subject].concept],
            conditions[question.method],
        )
        origin = Origin(bundle.method, question.model, question.layer)
        topic = condition.topic_of(origin, question.class_name)
        if not condition.takes(bundle.origin) or str(topic) not in study.patch_ranks:
            raise StudyError(f"question {number} is not on its condition's bundles")
        drawn.append(
            DrawnQuestion(
                question.method, question.slot, topic, examples, groups, study.task.subject
            )
        )
    return drawn


def _is_whole(question: FrozenQuestion, study: Study, tiles: Tiles) -> bool:
    examples, group_size = study.task.layout
    sizes = [len(group.tiles) for group in question.groups]
    return (
        sizes == [group_size] * study.task.scoring.groups
        and len(question.example.split()) == examples
        and all(
            set(group.tiles) <= tiles.get(group.concept, {}).keys() for group in question.groups
        )
        and set(question.example.split()) <= tiles[question.groups[0].concept].keys()
    )


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise StudyError(f"{MATERIAL} has {name} twice")


@transaction.atomic  # for each, so that players never wait for more than one
def _store(bundle: PackedBundle, embeddings: Vectors) -> ConceptSet:
    """Under a digest of its own, so that it never passes for the bundle that it is a part of."""
    fields = msgspec.to_builtins(msgspec.structs.replace(bundle, concepts=[]))
    del fields["concepts"]
    excerpt = ConceptSet.objects.create(
        digest=secrets.token_hex(32), is_excerpt=True, imported_at=timezone.now(), **fields
    )
    concepts = Concept.objects.bulk_create(
        Concept(concept_set=excerpt, name=concept.name) for concept in bundle.concepts
    )
    unknown = {"source": "", "box": "[]", "score": 0}
    patches = [
        {
            "concept_id": stored.pk,
            "square_tile": patch.tile,
            **unknown,
            **msgspec.structs.asdict(patch),
        }
        for stored, concept in zip(concepts, bundle.concepts, strict=True)
        for patch in concept.patches
    ]
    insert_rows(Patch, patches)
    tiles = [patch.tile for concept in bundle.concepts for patch in concept.patches]
    if vectors := {tile: embeddings[tile] for tile in tiles if tile in embeddings}:
        Embeddings.objects.create(concept_set=excerpt, vectors=safetensors.numpy.save(vectors))
    return excerpt

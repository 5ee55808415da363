"""Gathering a study's questions as they are stored, for the audit and the machine player."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from studyapp.game.audit import Audit, Evidence, audit
from studyapp.game.material import Tile
from studyapp.game.pilots import Vectors
from studyapp.game.pool import Drawn, Group
from studyapp.models import Concept, ConceptSet, Embeddings, Patch, Study
from studyapp.services.curation import reasons_for_leaving_out
from studyapp.services.library import concepts_by_label, tiles_by_concept
from studyapp.tiles import inspect_tile


def audit_study(study: Study) -> Audit:
    concept_sets = list(study.concept_sets.all())
    concepts = concepts_by_label(concept_sets)
    questions = list(stored_questions(study, concepts).values())
    files = sorted({tile.file for question in questions for tile in question.tiles})
    inspected = dict(zip(files, map(inspect_tile, files), strict=True))
    evidence = Evidence(
        rules=study.rules,
        questions=questions,
        set_of={label: str(concept.concept_set) for label, concept in concepts.items()},
        patch_ranks=study.patch_ranks,
        unknown_sources=sorted({one.method for one in concept_sets if not one.has_sources}),
        removals=study.removals,
        left_out_now=reasons_for_leaving_out(concepts.values()),
        copied_from=study.copied_from,
        left_out=study.left_out,
        faulty_tiles=[file for file, (is_uniform, _) in inspected.items() if not is_uniform],
        marked_tiles=[file for file, (_, is_marked) in inspected.items() if is_marked],
        vectors=embeddings_of(concept_sets, study.square_crops),
        has_own_consent=study.is_rehearsal or not study.has_generic_consent,
        power=_power_of(study, questions),
    )
    return audit(evidence)


def _power_of(study: Study, questions: list[Drawn]) -> str:
    # Here, since the process that serves players must not load SciPy.
    from studyapp.analysis.presentation.planner import what_a_design_can_find

    pool = [question for question in questions if question.slot >= 0]
    concepts = Counter(method for method, _ in {(q.method, q.groups[0].concept) for q in pool})
    return what_a_design_can_find(
        classes=len({question.topic.class_name for question in pool}),
        concepts=min(concepts.values()),
        pool=study.pool_size,
        questions=study.questions_per_game,
        methods=len(study.methods),
        players=study.target_players,
    )


def stored_questions(study: Study, concepts: dict[str, Concept]) -> dict[int, Drawn]:
    """By primary key."""
    tiles = tiles_by_concept({one.concept_set for one in concepts.values()}, study.square_crops)
    # Of two identical files in a concept, the better ranked stands for both.
    known = {label: {t.file: t for t in tiles[one.pk][::-1]} for label, one in concepts.items()}

    def tile(concept: str, file: str) -> Tile:
        # A tile that is not its concept's ranks below every limit, and so breaks a rule.
        return known[concept].get(file) or Tile(file, file, rank=2**31)

    return {
        question.pk: Drawn(
            question.method,
            question.slot,
            question.topic,
            tile(question.groups[0]["concept"], question.example),
            [
                Group(group["concept"], [tile(group["concept"], file) for file in group["tiles"]])
                for group in question.groups
            ],
        )
        for question in study.questions.order_by("pk")
    }


def embeddings_of(concept_sets: Iterable[ConceptSet], square: bool) -> Vectors:
    """By tile. They are of whole patches, also where a study shows their centres."""
    vectors: dict[str, NDArray[np.float32]] = {}
    for stored in Embeddings.objects.filter(concept_set__in=concept_sets):
        own = safetensors.numpy.load(bytes(stored.vectors))
        vectors |= {tile: vector.astype(np.float32) for tile, vector in own.items()}
    if not square:
        return vectors
    patches = Patch.objects.filter(concept__concept_set__in=concept_sets)
    return {b: vectors[a] for a, b in patches.values_list("tile", "square_tile") if a in vectors}

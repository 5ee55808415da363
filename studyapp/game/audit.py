"""Every rule that keeps a study valid, checked on its actual questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Literal

from studyapp.game.dealing import Dealt, Kind, Rules, deal, run_of_slots
from studyapp.game.material import UNSTATED
from studyapp.game.pilots import Vectors, machine_score, shape_score
from studyapp.game.pool import Drawn
from studyapp.game.scoring import GROUP_SIZE, GROUPS

IMAGES = 1 + GROUPS * GROUP_SIZE
GAMES = 60  # dealt to check what players meet
TELLING_SHAPES = 45  # percent
NEARLY_SQUARE = 0.05
MANY_REPEATS = 0.2
ENOUGH_CLASSES = 10
Status = Literal["kept", "note", "broken"]


@dataclass(frozen=True)
class Evidence:
    rules: Rules
    questions: Sequence[Drawn]
    set_of: Mapping[str, str]  # concept -> the bundle that it is from
    patch_ranks: Mapping[str, int]  # by topic
    unknown_sources: Sequence[str]  # methods
    removals: Sequence[str]  # by hand before the draw, as sentences
    left_out_now: Mapping[str, str]  # concept -> such a sentence
    copied_from: str  # the study whose questions these are, if another's
    left_out: Sequence[str]  # what could not be used, as sentences
    faulty_tiles: Sequence[str]  # missing, or not of the one size and format
    marked_tiles: Sequence[str]  # carrying metadata
    vectors: Vectors
    has_own_consent: bool
    power: str  # what difference the design can find, as sentences


@dataclass(frozen=True)
class Check:
    threat: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Audit:
    checks: list[Check]
    balance: dict[str, dict[str, int]]  # topic, then method: questions in the pool
    shapes_player: dict[str, float]  # percent, by method
    machine_player: dict[str, float | None]
    removals: Sequence[str]

    @property
    def broken(self) -> list[Check]:
        return [check for check in self.checks if check.status == "broken"]


def audit(evidence: Evidence) -> Audit:
    methods = evidence.rules.methods
    pool = {m: [q for q in evidence.questions if q.method == m and q.slot >= 0] for m in methods}
    counts = Counter((str(q.topic), q.method) for own in pool.values() for q in own)
    balance = {topic: {m: counts[topic, m] for m in methods} for topic, _ in sorted(counts)}
    shapes = {m: 100 * fmean(map(shape_score, own)) for m, own in pool.items()}
    machine = {}
    for method, own in pool.items():
        scores = [s for q in own if (s := machine_score(q, evidence.vectors)) is not None]
        machine[method] = 100 * fmean(scores) if len(scores) == len(own) else None
    games = [deal(evidence.rules, player, Random(player)) for player in range(GAMES)]
    checks = [
        _object(evidence),
        _photo(evidence),
        _learning(evidence, games),
        _equal_methods(evidence),
        _position(evidence.rules, games),
        _leaks(evidence),
        _crop_shape(evidence, shapes),
        _lucky_draw(evidence.rules),
        _luck_of_the_classes(evidence),
        _freezing(evidence),
    ]
    return Audit(checks, balance, shapes, machine, evidence.removals)


def _judge(threat: str, faults: Sequence[str], kept: str, notes: Sequence[str] = ()) -> Check:
    if faults:
        more = f" And {len(faults) - 3} more." * (len(faults) > 3)
        return Check(threat, "broken", " ".join(faults[:3]) + more)
    return Check(threat, "note" if notes else "kept", " ".join([kept, *notes]))


def _name(question: Drawn) -> str:
    return f"A question on {question.groups[0].concept}"


def _object(evidence: Evidence) -> Check:
    faults = [
        f"{_name(question)} does not show three concepts of one bundle."
        for question in evidence.questions
        for concepts in [{group.concept for group in question.groups}]
        if len(concepts) != GROUPS or len({evidence.set_of[one] for one in concepts}) != 1
    ]
    kept = "Each question's groups are three concepts of one class, model, layer and method."
    return _judge("Recognising the object", faults, kept)


def _photo(evidence: Evidence) -> Check:
    faults = [
        f"{_name(question)} shows one photo twice."
        for question in evidence.questions
        if min(len(set(one)) for one in zip(*(tile[:2] for tile in question.tiles), strict=True))
        != IMAGES
    ]
    if not evidence.unknown_sources:
        return _judge("Recognising the photo", faults, "Each question shows 16 different photos.")
    note = (
        f"The source photos of {', '.join(evidence.unknown_sources)} are unknown, so two of "
        "their patches in one question may come from one photo."
    )
    return _judge(
        "Recognising the photo", faults, "Each question shows 16 different files.", [note]
    )


def _learning(evidence: Evidence, games: list[list[Dealt]]) -> Check:
    rules = evidence.rules
    slots_of = defaultdict(list)
    for question in evidence.questions:
        for tile in question.tiles:
            slots_of[tile.file].append(question.slot)

    def can_meet(one: int, other: int) -> bool:
        gap = abs(one - other)
        return min(one, other) < 0 or min(gap, rules.ring - gap) < rules.run

    faults = [
        f"{_name(question)} has an example that a player can meet again."
        for question in evidence.questions
        if sum(can_meet(question.slot, slot) for slot in slots_of[question.example.file]) > 1
    ]
    by_place = {(question.method, question.slot): question for question in evidence.questions}
    repeats = fmean(
        IMAGES * len(game) - len({tile.file for one in game for tile in by_place[one.place].tiles})
        for game in games
    )
    kept = (
        "Only practice gives feedback, and no player meets an example twice. Of a game's "
        f"{IMAGES * rules.steps} images, {repeats:.1f} on average are repeats."
    )
    are_many = repeats > MANY_REPEATS * IMAGES * rules.steps
    notes = ["More classes, or more patches a concept, would lower that."] * are_many
    return _judge("Learning the answers", faults, kept, notes)


def _equal_methods(evidence: Evidence) -> Check:
    topics = defaultdict(set)
    faults = []
    for question in evidence.questions:
        topics[question.slot].add(question.topic)
        if max(tile.rank for tile in question.tiles) >= evidence.patch_ranks[str(question.topic)]:
            faults.append(f"{_name(question)} uses a patch below the shared ranks.")
    if any(len(own) > 1 for own in topics.values()):
        faults.append("The methods do not get the same classes in every game.")
    shown = {group.concept for question in evidence.questions for group in question.groups}
    notes = [*evidence.removals, *evidence.left_out]
    for concept in sorted(shown & evidence.left_out_now.keys()):
        if evidence.copied_from:
            notes.append(
                f"Since the draw, {evidence.left_out_now[concept]} It is still shown, because "
                f"the questions are those of {evidence.copied_from}."
            )
        else:
            faults.append(
                f"{concept} was left out after the questions were drawn; "
                "save the design to draw anew."
            )
    plain = (one for one in evidence.set_of.values() if f"/{UNSTATED}/" in one)
    if unstated := sorted({one.partition("/")[0] for one in plain}):
        notes.append(f"The plain folders of {', '.join(unstated)} state no model or layer.")
    kept = "In every game the methods get the same classes, models and patch ranks."
    return _judge("Unequal methods", faults, kept, notes)


def _position(rules: Rules, games: list[list[Dealt]]) -> Check:
    faults = []
    for game in games:
        counts = Counter((d.place[0], d.order.index(0)) for d in game if d.kind == Kind.SCORED)
        spread = [counts[method, place] for method in rules.methods for place in range(GROUPS)]
        if max(spread) - min(spread) > 1:
            faults.append("A game puts the right group in one position too often.")
    kept = f"In {GAMES} games dealt on trial, each method's right positions are even to within one."
    return _judge("Position bias", faults, kept)


def _leaks(evidence: Evidence) -> Check:
    files = {tile.file for question in evidence.questions for tile in question.tiles}
    named = [file for file in sorted(files) if not re.fullmatch(r"[0-9a-f]{32}", file)]
    faults = [f"The image {file} has a telling name." for file in named]
    faults += [f"The image {file} carries metadata." for file in evidence.marked_tiles]
    kept = (
        f"All {len(files)} images are named by checksum and carry no metadata. The server scores."
    )
    return _judge("Leaks", faults, kept)


def _crop_shape(evidence: Evidence, shapes: dict[str, float]) -> Check:
    faults = [
        f"The image {file} is missing or damaged; import its concepts again."
        for file in evidence.faulty_tiles
    ]
    notes = [
        f"Shapes alone score {score:.0f}% on {method}; square crops would remove that cue."
        for method, score in shapes.items()
        if score >= TELLING_SHAPES
    ]
    oblong = {q.method for q in evidence.questions if abs(q.example.shape) > NEARLY_SQUARE}
    if oblong and oblong != set(shapes):
        notes.append(
            f"Only {' and '.join(sorted(oblong))} patches have grey margins, so players can tell "
            "the methods apart."
        )
    kept = "All images have one size and format, and no patch is stretched."
    return _judge("Crop shape", faults, kept, notes)


def _lucky_draw(rules: Rules) -> Check:
    exposure = Counter(dict.fromkeys(range(rules.ring), 0))
    for player in range(GAMES + 1):
        exposure.update(set(run_of_slots(player, rules.run, rules.ring, rules.seed)))
    is_uneven = max(exposure.values()) - min(exposure.values()) > 1
    return _judge(
        "A lucky draw of questions",
        ["Some questions would be shown more often than others."] * is_uneven,
        f"Each player gets {rules.questions} of {rules.pool} questions, evenly exposed.",
        ["Everyone gets the same questions, so the result rests on these alone."]
        * (rules.pool == rules.questions),
    )


def _luck_of_the_classes(evidence: Evidence) -> Check:
    classes = {question.topic.class_name for question in evidence.questions}
    status: Status = "kept" if len(classes) >= ENOUGH_CLASSES else "note"
    return Check("Too few classes", status, evidence.power)


def _freezing(evidence: Evidence) -> Check:
    return _judge(
        "Changing the rules afterwards",
        [],
        "Publishing freezes questions, consent text, exclusion rules and analysis plan under one "
        "hash. Later changes are logged.",
        ["The consent text is the generic English one, which names no contact or ethics approval."]
        * (not evidence.has_own_consent),
    )

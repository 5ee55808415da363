"""The rules that keep a study of any task valid, checked on its actual questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from statistics import fmean

from studyapp.design.checks import Check, Evidence, Status, judge
from studyapp.design.dealing import (
    DealtQuestion,
    Kind,
    Place,
    Rules,
    deal,
    exposures_of,
    least_exposed_start,
)
from studyapp.design.material import Tile
from studyapp.design.pool import DrawnQuestion

GAMES = 60  # dealt to check what players meet
TELLING_SHAPES = Fraction(27, 20)  # times chance
NEARLY_SQUARE = 0.05
MANY_REPEATS = 0.2
ENOUGH_CLASSES = 10
Game = list[DealtQuestion]
PilotScores = dict[str, float | None]  # in percent, by condition; None where it cannot play


@dataclass(frozen=True)
class TaskFindings:
    """What only the task can tell. Without right answers, there is no chance or pilot score."""

    checks: list[Check]
    chance: Fraction | None
    key_name: str  # what it calls the tile that a question turns on, if there is one
    keys_of: Callable[[DrawnQuestion], list[Tile]]
    shapes_player: PilotScores
    colour_player: PilotScores
    machine_player: PilotScores


@dataclass(frozen=True)
class Audit:
    checks: list[Check]
    balance: dict[str, dict[str, int]]  # topic, then condition: questions in the pool
    shapes_player: PilotScores
    colour_player: PilotScores
    machine_player: PilotScores
    removals: Sequence[str]

    @property
    def broken(self) -> list[Check]:
        return [check for check in self.checks if check.status == "broken"]


def audit(evidence: Evidence, of_task: TaskFindings) -> Audit:
    rules = evidence.rules
    games = [deal(rules, player, Random(player)) for player in range(GAMES)]
    checks = [
        *of_task.checks,
        _recognising_the_photo(evidence),
        _learning_the_answers(evidence, of_task, games),
        _unequal_methods(evidence),
        *([_position_bias(rules, games)] if rules.positions > 1 else []),
        _leaks(evidence),
        _crop_shape(evidence, of_task),
        _lucky_draw(rules),
        _too_few_classes(evidence),
        _changing_the_rules(evidence),
    ]
    return Audit(
        checks,
        _balance(evidence),
        of_task.shapes_player,
        of_task.colour_player,
        of_task.machine_player,
        evidence.removals,
    )


def _balance(evidence: Evidence) -> dict[str, dict[str, int]]:
    pool = [question for question in evidence.questions if question.is_in_pool]
    counts = Counter((str(question.topic), question.method) for question in pool)
    return {
        topic: {method: counts[topic, method] for method in evidence.rules.methods}
        for topic, _ in sorted(counts)
    }


def _recognising_the_photo(evidence: Evidence) -> Check:
    faults = []
    for question in evidence.questions:
        files = {tile.file for tile in question.tiles}
        photos = {tile.photo for tile in question.tiles}
        if min(len(files), len(photos)) < len(question.tiles):
            faults.append(f"A question on {question.concept} shows one photo twice.")
    images = len(evidence.questions[0].tiles)
    kept, notes = f"Each question shows {images} different photos.", []
    if evidence.plain_methods:
        kept = f"Each question shows {images} different files."
        notes.append(
            f"The source photos of {', '.join(evidence.plain_methods)} are unknown, so two of "
            "their patches in one question may come from one photo."
        )
    return judge("Recognising the photo", faults, kept, notes)


def _learning_the_answers(evidence: Evidence, of_task: TaskFindings, games: list[Game]) -> Check:
    rules = evidence.rules
    slots_of, files_at = defaultdict(list), defaultdict(list)
    for question in evidence.questions:
        for tile in question.tiles:
            slots_of[tile.file].append(question.slot)
            files_at[Place(question.method, question.slot)].append(tile.file)
    faults = []
    for question in evidence.questions:
        for key in of_task.keys_of(question):
            meetings = [
                _can_share_a_game(rules, question.slot, slot) for slot in slots_of[key.file]
            ]
            if sum(meetings) > 1:
                faults.append(
                    f"A question on {question.concept} has an {of_task.key_name} that a player can "
                    "meet again."
                )
    repeats = []
    for game in games:
        files = [file for dealt in game for file in files_at[dealt.place]]
        repeats.append(len(files) - len(set(files)))
    images = rules.steps * len(evidence.questions[0].tiles)
    kept = "No player sees another's answers."
    if of_task.key_name:
        kept = f"Only practice gives feedback, and no player meets an {of_task.key_name} twice."
    kept += f" Of a game's {images} images, {fmean(repeats):.1f} on average are repeats."
    notes = []
    if fmean(repeats) > MANY_REPEATS * images:
        notes.append("More classes, or more patches a concept, would lower that.")
    return judge("Learning the answers", faults, kept, notes)


def _can_share_a_game(rules: Rules, first_slot: int, second_slot: int) -> bool:
    if min(first_slot, second_slot) < 0:
        return True
    gap = abs(first_slot - second_slot)
    return min(gap, rules.ring - gap) < rules.run


def _unequal_methods(evidence: Evidence) -> Check:
    topics_at = defaultdict(set)
    faults = []
    for question in evidence.questions:
        topics_at[question.slot].add(question.topic)
        if max(tile.rank for tile in question.tiles) >= evidence.patch_ranks[str(question.topic)]:
            faults.append(f"A question on {question.concept} uses a patch below the shared ranks.")
    if any(len(topics) > 1 for topics in topics_at.values()):
        faults.append("The conditions do not get the same classes in every game.")
    notes = [*evidence.removals, *evidence.left_out]
    shown = {group.concept for question in evidence.questions for group in question.groups}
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
    if evidence.plain_methods:
        methods = ", ".join(evidence.plain_methods)
        notes.append(f"The plain folders of {methods} state no model or layer.")
    kept = (
        "In every game the conditions get the same classes and patch ranks, and differ only in "
        "what the study compares."
    )
    return judge("Unequal methods", faults, kept, notes)


def _position_bias(rules: Rules, games: list[Game]) -> Check:
    faults = []
    for game in games:
        scored = [dealt for dealt in game if dealt.kind == Kind.SCORED]
        counts = Counter((dealt.place.method, dealt.order.index(0)) for dealt in scored)
        spread = [
            counts[method, position]
            for method in rules.methods
            for position in range(rules.positions)
        ]
        if max(spread) - min(spread) > 1:
            faults.append("A game puts the right answer in one position too often.")
    kept = (
        f"In {GAMES} games dealt on trial, each condition's right positions are even to within one."
    )
    return judge("Position bias", faults, kept)


def _leaks(evidence: Evidence) -> Check:
    files = {tile.file for question in evidence.questions for tile in question.tiles}
    named = [file for file in sorted(files) if not re.fullmatch(r"[0-9a-f]{32}", file)]
    faults = [f"The image {file} has a telling name." for file in named]
    faults += [f"The image {file} carries metadata." for file in evidence.marked_tiles]
    kept = (
        f"All {len(files)} images are named by checksum and carry no metadata. The server scores."
    )
    return judge("Leaks", faults, kept)


def _crop_shape(evidence: Evidence, of_task: TaskFindings) -> Check:
    faults = [
        f"The image {file} is missing or damaged; import its concepts again."
        for file in evidence.faulty_tiles
    ]
    notes = [
        f"Shapes alone score {percent:.0f}% on {method}; square crops would remove that cue."
        for method, percent in of_task.shapes_player.items()
        if percent and of_task.chance and percent >= 100 * TELLING_SHAPES * of_task.chance
    ]
    with_margins = {
        question.method
        for question in evidence.questions
        if any(abs(tile.shape) > NEARLY_SQUARE for tile in question.tiles)
    }
    if with_margins and with_margins != set(evidence.rules.methods):
        notes.append(
            f"Only {' and '.join(sorted(with_margins))} patches have grey margins, so players can "
            "tell the conditions apart."
        )
    kept = "All images have one size and format, and no patch is stretched."
    return judge("Crop shape", faults, kept, notes)


def _lucky_draw(rules: Rules) -> Check:
    finished: Counter[int] = Counter()
    for player in range(GAMES + 1):
        if player % 3 != 2:  # every third drops out
            finished[least_exposed_start(rules, player, finished)] += 1
    exposures = exposures_of(rules, finished)
    faults, notes = [], []
    if max(exposures) - min(exposures) > 1:
        faults.append("Some questions would be shown more often than others.")
    if rules.pool == rules.questions:
        notes.append("Everyone gets the same questions, so the result rests on these alone.")
    kept = f"Each player gets {rules.questions} of {rules.pool} questions, evenly exposed."
    return judge("A lucky draw of questions", faults, kept, notes)


def _too_few_classes(evidence: Evidence) -> Check:
    classes = {question.topic.class_name for question in evidence.questions}
    status: Status = "kept" if len(classes) >= ENOUGH_CLASSES else "note"
    return Check("Too few classes", status, evidence.power)


def _changing_the_rules(evidence: Evidence) -> Check:
    rules = evidence.rules
    faults = [
        f"The stored {key} and the frozen design differ." for key in evidence.changed_since_freezing
    ]
    stored = Counter(Place(question.method, question.slot) for question in evidence.questions)
    if stored != Counter(rules.common_places + rules.pool_places):
        faults.append("The stored questions are not those that the design calls for.")
    kept = (
        "Publishing freezes questions, texts, questionnaires, exclusion rules and analysis plan "
        "under one hash. Later changes are logged."
    )
    notes = []
    if not evidence.has_own_consent:
        notes.append(
            "The consent text is the generic English one, which names no contact or ethics "
            "approval."
        )
    return judge("Changing the rules afterwards", faults, kept, notes)

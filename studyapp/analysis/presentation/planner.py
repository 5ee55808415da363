"""The planner's advice in words. Loads no pandas."""

from studyapp.analysis import planning
from studyapp.analysis.assumptions import MAX_CONCEPTS, Assumptions, Plan
from studyapp.analysis.planning import Advice, Need, Remedy
from studyapp.analysis.power import plausible_variances
from studyapp.analysis.presentation.grid import Grid, Row

LIMITS = {
    "pool": "The pool is the limit",
    "concepts": "The number of concepts is the limit",
    "classes": "The number of classes is the limit",
}
ONE_CLASS = "With one class, the verdict holds for that class only."


def advice_sentences(advice: Advice) -> list[str]:
    """The answer comes first."""
    sentences = [_answer(advice)]
    if advice.is_from_pilot and advice.hopeful.players:
        sentences.append(_range(advice))
    if advice.remedy:
        sentences.append(_remedy(advice.remedy))
    elif not advice.is_affordable:
        sentences.append("Far more material would not help enough. Ask for a larger difference.")
    if advice.cautious.plan.classes == 1:
        sentences.append(f"{ONE_CLASS} Give more classes to plan for classes in general.")
    return sentences


def alternatives_grid(advice: Advice) -> Grid:
    lengths = [f"{need.plan.questions} questions" for need in advice.alternatives[0]]
    rows = []
    for needs in advice.alternatives:
        plan = needs[0].plan
        rows.append(
            Row(str(plan.classes), [str(plan.concepts), str(plan.pool), *map(_players, needs)])
        )
    title = "Players needed, by material and length of the game"
    if advice.is_from_pilot:
        title += ", at the cautious end"
    return Grid(title, ["Classes", "Concepts", "Pool", *lengths], rows)


def what_a_design_can_find(
    classes: int,
    concepts: int,
    pool: int,
    questions: int,
    methods: int,
    players: int | None,
    has_primary: bool = False,
) -> str:
    """For the audit, at the planner's default SDs. `concepts` are those of each method."""
    if methods < 2 or concepts < 2 or (players is not None and players < 2):
        return "A verdict needs at least two methods, two concepts of each, and two players."
    plan = Plan(
        classes=classes,
        concepts=min(concepts, MAX_CONCEPTS),
        pool=pool,
        questions=questions,
        methods=methods,
        tests=methods - 1 if has_primary else 0,
    )
    variances = plausible_variances(Assumptions())
    count = players or planning.MAX_PLAYERS
    who = f"{players} analysed players" if players else "any number of players"

    def findable(plan: Plan) -> str:
        points = planning.smallest_difference(plan, variances, count)
        if points is None:
            return "not even the largest difference"
        return f"a difference of about {points:.0f} points or more"

    sentence = (
        f"With {_classes(classes)} and {who}, this design finds {findable(plan)} with "
        f"{plan.power:.0%} power, on the planner's assumptions."
    )
    if classes == 1:
        return f"{sentence} {ONE_CLASS} A claim about classes in general needs several, best ten."
    doubled = findable(planning.with_more_classes(plan, 2))
    return f"{sentence} Classes decide the power: {2 * classes} would find {doubled}."


def _answer(advice: Advice) -> str:
    need, plan = advice.cautious, advice.cautious.plan
    goal = f"a difference of {plan.difference:g} points with {100 * plan.power:g}% power"
    if need.players:
        return f"You need {need.players} analysed players to find {goal}."
    design = f"with {_material(plan)}"
    if advice.likely.players:
        return (
            f"No number of players is sure to find {goal}: {design}, "
            f"the power may stop at {_percent(need.ceiling)}."
        )
    stops = "probably stops" if advice.is_from_pilot else "stops"
    return (
        f"No number of players finds {goal}: {design}, "
        f"the power {stops} at {_percent(advice.likely.ceiling)}."
    )


def _remedy(remedy: Remedy) -> str:
    limit = LIMITS[remedy.limit]
    return f"{limit}: with {_material(remedy.need.plan)}, {remedy.need.players} players would do."


def _range(advice: Advice) -> str:
    most = advice.cautious.players or "more than any number"
    likely = f", most likely about {advice.likely.players}" if advice.likely.players else ""
    return (
        f"A pilot is uncertain: the true need of this design is from {advice.hopeful.players} "
        f"players to {most} (80% range){likely}. All advice here is for the cautious end."
    )


def _material(plan: Plan) -> str:
    return f"{_classes(plan.classes)}, {plan.concepts} concepts a method and a pool of {plan.pool}"


def _classes(count: int) -> str:
    return "1 class" if count == 1 else f"{count} classes"


def _players(need: Need) -> str:
    return str(need.players) if need.players else f"never: {_percent(need.ceiling)} power"


def _percent(ceiling: float) -> str:
    """Rounded down, so that a power which falls short never reads as the one asked for."""
    return f"{int(100 * ceiling)}%"

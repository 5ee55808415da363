"""A report's conclusions and warnings, in words."""

from dataclasses import dataclass

from extraction.shared.method_names import spelled
from studyapp.analysis.comparisons import LEVEL, Comparison
from studyapp.analysis.presentation.numbers import p_value, span
from studyapp.analysis.report import Report
from studyapp.analysis.table import ROWS, Pair, ScoreTable

SIMULATED = "Simulated players: these figures say nothing about people."
SAMPLE = "Sample material: the concepts come from a few demonstration photos."
CAVEAT = (
    "Welch's and the paired test treat the questions as fixed, so with many players they call a "
    "difference even between equally good methods. The verdict does not. No clear difference is "
    "not equality: read the interval."
)
EARLIER_PLAN = (
    "This study's frozen plan registered the interval on its own classes. The verdict over "
    "classes was added later; a claim about classes in general should rest on it."
)
ON_WORDS = "agreed more in their words on {ahead}'s concepts than on {behind}'s"
ALL_THAT_CAN_BE_SAID = "That is all that can be said"
MOST_NAMES = 5  # of classes, in a sentence


@dataclass(frozen=True)
class Conclusions:
    main: list[str]  # one for each pair of methods
    beside: list[str]  # the same by the other interval, where there are two
    scope: list[str]  # what they hold for

    @property
    def sentences(self) -> list[str]:
        return [*self.main, *self.beside, *self.scope]


def banners(report: Report) -> list[str]:
    warnings = marks(report.simulated, report.planted, report.sample)
    if filters := filtered_to(report):
        warnings.append(filters)
    return warnings


def marks(simulated: bool, planted: str, sample: bool) -> list[str]:
    warnings = {
        SIMULATED: simulated,
        f"The effect is planted, and no finding: {planted}.": planted,
        SAMPLE: sample,
    }
    return [warning for warning, applies in warnings.items() if applies]


def filtered_to(report: Report) -> str:
    filters = report.filters
    chosen = [ROWS.get(filters.expertise, "").lower(), filters.class_name, filters.model]
    return f"Filtered to: {', '.join(filter(None, chosen))}." if any(chosen) else ""


def conclusions(report: Report, table: ScoreTable) -> Conclusions:
    if len(report.methods) < 2:
        return Conclusions(["There is only one method, so nothing to compare."], [], [])
    main, beside = [], []
    for pair in table.verdicts:
        wide = _finding(report, pair, table.verdicts[pair], report.scoring.finding)
        narrow = _finding(report, pair, table.on_these_classes[pair], report.scoring.finding)
        if not (table.samples_classes(pair) and table.verdicts[pair].ci):
            main.append(_capitalised(narrow if report.plan_fixes_classes else wide))
        elif report.plan_fixes_classes:
            main.append(f"Registered result, on these classes: {narrow}")
            beside.append(f"Over classes in general, not registered: {wide}")
        else:
            main.append(_capitalised(wide))
            beside.append(f"On these classes only, {narrow}")
    if report.agreement and table is report.table:
        for pair, test in report.agreement.tests.items():
            main.append(f"On agreement, {_finding(report, pair, test, ON_WORDS)}")
    has_test = any(test.ci for test in table.verdicts.values())
    return Conclusions(main, beside, _scope(report, table) if has_test else [])


def _finding(report: Report, pair: Pair, test: Comparison, wording: str) -> str:
    """Starts in lower case."""
    ahead, behind = map(spelled, pair)
    if test.ci is None or test.p is None or test.difference is None:
        return str(test.note).replace("No test", f"no verdict on {ahead} against {behind}")
    low, high = test.ci
    if test.difference < 0:
        ahead, behind, low, high = behind, ahead, -high, -low
    digits = 2 if min(abs(low), abs(high)) < 0.05 else 1  # so that no bound reads as zero
    p = test.p if test.p_holm is None else test.p_holm
    interval = f"95% interval {span((low, high), digits)}"
    significance = f"p = {p_value(p)}".replace("= <", "<")
    if test.p_holm is not None:
        interval, significance = f"uncorrected {interval}", f"{significance} after Holm"
    figures = f"{abs(test.difference):.1f} points ({interval}; {significance})"
    if p >= LEVEL:
        return f"there is no clear difference: {ahead} minus {behind} is {figures}."
    who = "simulated players" if report.simulated else "players"
    planted = " The effect is planted." if report.planted else ""
    return f"{who} {wording.format(ahead=ahead, behind=behind)}, by {figures}.{planted}"


def _capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _scope(report: Report, table: ScoreTable) -> list[str]:
    if not any(map(table.samples_classes, table.verdicts)):
        return [_narrow_scope(report)]
    sentences = []
    for (first, second), shared in table.shared_classes.items():
        pair = f"{spelled(first)} and {spelled(second)}"
        left_out = sorted(set(report.classes or ()) - set(shared))
        if len(shared) < 2:
            sentences.append(
                f"{pair} share fewer than two classes, so their result holds on these classes "
                f"only. {ALL_THAT_CAN_BE_SAID} of them."
            )
        elif left_out:
            sentences.append(
                f"The verdict on {pair} compares the {len(shared)} classes that both have, "
                f"and not {_some(left_out)}."
            )
    if report.plan_fixes_classes:
        return [*sentences, EARLIER_PLAN]
    count = len({name for shared in table.shared_classes.values() for name in shared})
    return [
        *sentences,
        f"The verdict treats players, questions, concepts and the {count} classes all as sampled, "
        "so it speaks of classes in general. Each class counts once, and more classes sharpen it.",
    ]


def _narrow_scope(report: Report) -> str:
    if "questions" not in report.sampled:
        return (
            "The table names no concepts or questions, so this holds for this study's questions "
            f"only. {ALL_THAT_CAN_BE_SAID}: it cannot show that a method is better in general."
        )
    if "concepts" not in report.sampled:
        return (
            "The table names no concepts, so this holds for this study's concepts only. "
            f"{ALL_THAT_CAN_BE_SAID}: a method's other concepts and classes may do otherwise."
        )
    if report.classes is None:
        reason = "The table names no classes, so this holds on these classes only"
    elif len(report.classes) > 1:
        reason = "The methods share fewer than two classes, so this holds on these classes only"
    else:
        reason = "These answers are on one class, so this holds on that class only"
    return (
        f"{reason}, with players, questions and concepts as sampled. {ALL_THAT_CAN_BE_SAID}: "
        "a claim about classes in general needs two or more."
    )


def _some(names: list[str]) -> str:
    rest = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")

"""A report's players, scores and tests as rounded tables."""

from collections import Counter
from typing import NamedTuple

from extraction.shared.method_names import spelled
from studyapp.analysis import plan
from studyapp.analysis.comparisons import Comparison, Summary
from studyapp.analysis.presentation.grid import Grid, Row
from studyapp.analysis.presentation.numbers import p_value, span
from studyapp.analysis.report import Report
from studyapp.analysis.table import ROWS, Pair, ScoreTable

MOST_NATIONALITIES = 8


class NamedTest(NamedTuple):
    name: str
    test: Comparison
    is_overall: bool = True  # on all players
    is_main: bool = False  # the result that the study rests on


def flow(report: Report) -> Grid:
    players = report.players
    reasons = Counter(players.exclusions.values())
    outside_filters = players.finished - len(players.exclusions) - players.analysed
    steps = {
        "Declined": players.declined,
        "Started": players.started,
        "Withdrew, and were deleted": players.withdrawn,
        "Did not finish": len(players.unfinished),
        "Finished": players.finished,
        f"Excluded: mean score under {report.scoring.chance}": reasons[plan.BELOW_CHANCE] or None,
        "Excluded: failed attention checks": reasons[plan.INATTENTIVE] or None,
        "Excluded: under the minimum age": reasons[plan.UNDER_AGE] or None,
        "Excluded: a second game of one id": reasons[plan.REPEAT] or None,
        "Excluded: marked as not analysed": reasons[plan.MARKED] or None,
        "Outside the filters": outside_filters or None,
        "Analysed": players.analysed,
        "Of those, expertise not given (in Overall only)": players.expertise_unknown or None,
        "Of those, with fewer answers than most": players.incomplete or None,
    }
    rows = [Row(name, [str(count)]) for name, count in steps.items() if count is not None]
    return Grid("Participant flow", ["Step", "Players"], rows)


def excluded_players(report: Report) -> Grid | None:
    rows = [Row(name, [reason]) for name, reason in report.players.exclusions.items()]
    return Grid("Excluded players", ["Player", "Reason"], rows) if rows else None


def demographics(report: Report) -> Grid | None:
    if report.demographics is None:
        return None
    counts = {}
    if age := report.demographics.age:
        counts[f"Age: median {age.median:g}, from {age.min} to {age.max}"] = age.n
    for name, count in report.demographics.gender.items():
        counts[f"Gender: {name}"] = count
    nationalities = list(report.demographics.nationality.items())
    for name, count in nationalities[:MOST_NATIONALITIES]:
        counts[f"Nationality: {name}"] = count
    if rest := nationalities[MOST_NATIONALITIES:]:
        counts[f"Nationality: {len(rest)} others"] = sum(count for _, count in rest)
    title = f"Demographics, as given by {report.players.analysed} analysed players"
    rows = [Row(name, [str(count)]) for name, count in counts.items()]
    return Grid(title, ["Answer", "Players"], rows) if rows else None


def replies(report: Report) -> Grid | None:
    """To the study's own questions. participants.csv has what players wrote."""
    rows = []
    for summary in report.demographics.replies.values() if report.demographics else ():
        counts = {"Replied": summary.n, **{f"“{reply}”": n for reply, n in summary.counts.items()}}
        rows.append(Row(summary.question, is_heading=True))
        rows += [Row(name, [str(count)]) for name, count in counts.items()]
        if summary.median is not None:
            rows.append(Row("Median", [f"{summary.median:g}"]))
    return Grid("The study's own questions", ["Reply", "Players"], rows) if rows else None


def scores_and_tests(report: Report, table: ScoreTable) -> list[Grid]:
    scores = Grid(
        f"{report.scoring.measure}: mean ± SD over players, in percent",
        ["Condition", *(f"{ROWS[row]} (n = {len(table.samples[row])})" for row in table.cells)],
        [
            Row(spelled(method), [_mean_and_sd(cells[method]) for cells in table.cells.values()])
            for method in report.methods
        ],
    )
    between_methods = [
        _tests(f"{spelled(a)} minus {spelled(b)}", "Test", tests_of(report, table, (a, b)))
        for a, b in table.verdicts
    ]
    by_method = [NamedTest(spelled(name), test) for name, test in table.between_expertise.items()]
    between_expertise = _tests("Experts minus non-experts: Welch's test", "Condition", by_method)
    return [scores, *between_methods, between_expertise]


def tests_of(report: Report, table: ScoreTable, pair: Pair) -> list[NamedTest]:
    """From the narrowest claim to the widest."""
    tests = [
        NamedTest(f"{family}, {ROWS[row].lower()}", test, is_overall=row == "overall")
        for family, by_row in (("Welch", table.welch[pair]), ("Paired", table.paired[pair]))
        for row, test in by_row.items()
    ]
    narrow, wide = table.on_these_classes[pair], table.verdicts[pair]
    if report.plan_fixes_classes:
        tests.append(NamedTest("Registered, on these classes", narrow, is_main=True))
        if table.samples_classes(pair):
            tests.append(NamedTest("Verdict, over classes", wide))
    elif table.samples_classes(pair):
        tests.append(NamedTest("On these classes", narrow))
        tests.append(NamedTest("Verdict, over classes", wide, is_main=True))
    elif "questions" in report.sampled:
        tests.append(NamedTest("Verdict, on these classes", wide, is_main=True))
    return tests


def _mean_and_sd(summary: Summary) -> str:
    if summary.mean is None:
        return "–"
    if summary.sd is None:
        return f"{summary.mean:.2f}"
    return f"{summary.mean:.2f} ± {summary.sd:.2f}"


def _tests(title: str, first_column: str, tests: list[NamedTest]) -> Grid:
    header = [first_column, "Difference", "95% interval", "t", "df", "p", "Hedges' g"]
    if any(named.test.p_holm is not None for named in tests):
        header.append("p (Holm)")
    rows = [
        Row(named.name, _figures(named.test), named.test.note or "", named.is_main)
        for named in tests
    ]
    return Grid(title, header, rows)


def _figures(test: Comparison) -> list[str]:
    if test.ci is None or test.p is None:
        return []
    figures = [
        f"{test.difference:z.2f}",
        span(test.ci, 2),
        f"{test.t:z.2f}",
        f"{test.df:.1f}",
        p_value(test.p),
        f"{test.hedges_g:z.2f}",
    ]
    if test.p_holm is not None:
        figures.append(p_value(test.p_holm))
    return figures

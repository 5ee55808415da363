"""The whole report as JSON, unrounded."""

import json
from dataclasses import asdict

from studyapp.analysis.presentation.details import records
from studyapp.analysis.presentation.sentences import banners, conclusions
from studyapp.analysis.report import Report
from studyapp.analysis.table import ScoreTable


def as_json(report: Report) -> str:
    sds = None
    if report.pilot:
        sds = {name.removesuffix("_sd"): sd for name, sd in asdict(report.pilot.spread).items()}
    document = {
        "notes": banners(report),
        "verdict": conclusions(report, report.table).sentences,
        "main_result": "on_these_classes" if report.plan_fixes_classes else "verdict",
        "methods": report.methods,
        "classes": report.classes,
        "simulated": report.simulated,
        "sample": report.sample,
        "filters": report.filters,
        "sampled": report.sampled,
        **vars(report.players),
        "excluded": list(report.players.exclusions),
        "demographics": report.demographics,
        **_table(report.table),
        "without_exclusions": _table(report.without_exclusions),
        "standard_deviations": sds,
        **{name: records(table) for name, table in vars(report.breakdowns).items()},
    }
    return json.dumps(document, indent=1, allow_nan=False, default=asdict)


def _table(table: ScoreTable) -> dict[str, object]:
    document: dict[str, object] = {"table": table.cells}
    for pair in table.verdicts:
        name = "_vs_".join(pair)
        document[f"verdict_{name}"] = table.verdicts[pair]
        document[f"on_these_classes_{name}"] = table.on_these_classes[pair]
        document[f"welch_{name}"] = table.welch[pair]
        document[f"paired_{name}"] = table.paired[pair]
    document["welch_experts_vs_non_experts"] = table.between_expertise
    return document

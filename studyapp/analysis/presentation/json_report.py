"""The whole report as JSON, unrounded. Methods are in lower case, so that keys are predictable."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from extraction.shared.method_names import spelled
from studyapp.analysis.agreement import Agreement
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
        "methods": [method.lower() for method in report.methods],
        "names": {method.lower(): spelled(method) for method in report.methods},
        "primary": report.primary.lower() or None,
        "reference": report.reference.lower(),
        "chance": report.scoring.chance_percent,
        "classes": report.classes,
        "simulated": report.simulated,
        "planted": report.planted or None,
        "sample": report.sample,
        "filters": report.filters,
        "sampled": report.sampled,
        **vars(report.players),
        "excluded": list(report.players.exclusions),
        "demographics": report.demographics,
        "main_table": _by_method(report.results),
        "agreement": report.agreement and _agreement(report.agreement),
        **_table(report.table),
        "without_exclusions": _table(report.without_exclusions),
        "standard_deviations": sds,
        **{name: _records(table) for name, table in vars(report.breakdowns).items()},
    }
    return json.dumps(document, indent=1, allow_nan=False, default=asdict)


def _by_method(values: Mapping[str, object]) -> dict[str, object]:
    return {method.lower(): value for method, value in values.items()}


def _records(table: pd.DataFrame) -> object:
    if "method" in table:
        table = table.assign(method=table["method"].astype(str).str.lower())
    return records(table)


def _agreement(agreement: Agreement) -> dict[str, object]:
    return {
        "main_table": _by_method(agreement.results),
        **{"_vs_".join(pair).lower(): test for pair, test in agreement.tests.items()},
        "by_concept": _records(agreement.by_concept),
    }


def _table(table: ScoreTable) -> dict[str, object]:
    cells = {row: _by_method(of_row) for row, of_row in table.cells.items()}
    document: dict[str, object] = {"table": cells}
    for pair in table.verdicts:
        name = "_vs_".join(pair).lower()
        document[f"verdict_{name}"] = table.verdicts[pair]
        document[f"on_these_classes_{name}"] = table.on_these_classes[pair]
        document[f"welch_{name}"] = table.welch[pair]
        document[f"paired_{name}"] = table.paired[pair]
    document["welch_experts_vs_non_experts"] = _by_method(table.between_expertise)
    return document

"""The exports that need the analysis, or more than one table."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from django.utils.text import get_text_list

from extraction.bundle import write_whole
from studyapp.analysis import codebook
from studyapp.analysis.plan import INELIGIBLE, REPEAT, UNDER_AGE, exclusions_of
from studyapp.analysis.presentation import plots, sentences
from studyapp.analysis.presentation.json_report import as_json
from studyapp.analysis.presentation.table_files import as_latex, as_markdown
from studyapp.analysis.report import Report
from studyapp.analysis.writing import Table, write_csv, write_json, write_xlsx
from studyapp.design.dealing import Kind
from studyapp.design.material import UNSTATED
from studyapp.exports.names import GROUPS
from studyapp.exports.results import StudyResults
from studyapp.exports.tables import StudyTables
from studyapp.models import Study
from studyapp.services.frozen_designs import frozen_design
from studyapp.text_templates import render_text

TEXTS = {
    "table.tex": as_latex,
    "table.md": as_markdown,
    "results.json": as_json,
}
OF_A_REPORT = (*TEXTS, *GROUPS["Figures"])


def write(data: StudyTables, folder: Path, names: Sequence[str]) -> None:
    results, study = StudyResults(data), data.study
    tables = {
        "answers": data.answers,
        "participants": data.participants,
        "questions": results.questions,
    }
    meanings = Table(("table", "column", "meaning"), lambda _: codebook.entries(study.task))
    for name in names:
        path = folder / name
        if name in OF_A_REPORT:
            write_of_report(results.report, path)
        elif name.endswith(".csv"):
            write_csv(path, meanings if name == "codebook.csv" else tables[path.stem])
        elif name == "data.xlsx":
            write_xlsx(path, {**tables, "codebook": meanings})
        elif name == "data.json":
            write_json(path, tables)
        elif name == "psych-ds":
            _write_psych_ds(data, tables, path)
        elif name == "methods.md":
            path.write_text(_methods_paragraph(study, results.report), encoding="utf-8")
        else:
            has_ineligible = any(row.exclusion in INELIGIBLE for row in data.players.values())
            context = {
                "study": study,
                "chance": data.scoring.chance,
                "has_ineligible": has_ineligible,
            }
            path.write_text(render_text(f"exports/{name}.txt", context), encoding="utf-8")


def write_of_report(report: Report, path: Path) -> None:
    if path.name in TEXTS:
        write_whole(path, TEXTS[path.name](report).encode())
    else:
        write_whole(path, plots.render(report, path.stem, path.suffix[1:]))


def _methods_paragraph(study: Study, report: Report) -> str:
    design = frozen_design(study)
    scored = [question for question in design["questions"] if question["kind"] == Kind.SCORED]
    exclusions = exclusions_of(
        design["excludes_below_chance"],
        design["attention_checks"],
        design["checks_forgiven"],
        report.scoring,
    )
    networks, plain_methods = [], []
    for method, model, layer in study.concept_sets.values_list("method", "model", "layer"):
        if model == UNSTATED:
            plain_methods.append(method.upper())
        else:
            networks.append(f"{model} (layer {layer})")
    ranks = design["patch_ranks"].values()
    classes = {question["class_name"] for question in scored}
    context = {
        "study": study,
        "design": design,
        "report": report,
        "experts": len(report.table.samples["experts"]),
        "methods": study.listed_methods,
        "classes": _listed(classes),
        "class_count": len(classes),
        "networks": _listed(networks),
        "plain_methods": _listed(plain_methods),
        "ranks": " to ".join(map(str, sorted({min(ranks), max(ranks)}))),
        "concepts": len({question["groups"][0]["concept"] for question in scored}),
        "questions_a_method": design["questions_per_game"] // len(design["methods"]),
        "practice": design["practice"] * len(design["methods"]),
        "exclusions": ", or who ".join(exclusions),
        "under_age": list(report.players.exclusions.values()).count(UNDER_AGE),
        "repeats": list(report.players.exclusions.values()).count(REPEAT),
        "banners": sentences.banners(report),
    }
    # The template has a line for each sentence, and an empty line between paragraphs.
    paragraphs = render_text("exports/methods.md", context).split("\n\n")
    return "\n\n".join(" ".join(text.split()) for text in paragraphs if text.strip()) + "\n"


def _listed(items: Iterable[str]) -> str:
    return get_text_list(sorted(set(items)), "and")


def _write_psych_ds(data: StudyTables, tables: dict[str, Table], folder: Path) -> None:
    study = data.study
    (folder / "data").mkdir(parents=True)
    # The standard allows only letters and digits in a keyword's value.
    value = re.sub("[^A-Za-z0-9]", "", study.slug) or "study"
    for name, table in tables.items():
        write_csv(folder / "data" / f"study-{value}_description-{name}_data.csv", table)
    meanings = {column: meaning for _, column, meaning in codebook.entries(study.task)}
    marks = sentences.marks(study.is_rehearsal, study.is_sample)
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": study.slug,
        "description": " ".join([*marks, f"Answers to the concept matching game “{study.title}”."]),
        "identifier": f"sha256:{study.frozen_hash}",
        "variableMeasured": [
            {"@type": "PropertyValue", "name": name, "description": text}
            for name, text in meanings.items()
        ],
    }
    text = json.dumps(description, indent=1, ensure_ascii=False)
    (folder / "dataset_description.json").write_text(text, encoding="utf-8")

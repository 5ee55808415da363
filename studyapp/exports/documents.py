"""The exports that need the analysis, or more than one table."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from extraction.bundle import write_whole
from extraction.shared.escaping import defuse
from studyapp.analysis.presentation import plots, sentences
from studyapp.analysis.presentation.json_report import as_json
from studyapp.analysis.presentation.table_files import as_latex, as_markdown, details_as_latex
from studyapp.analysis.report import Report
from studyapp.analysis.writing import Table, write_csv, write_json, write_xlsx
from studyapp.exports.methods_section import example_figure, methods_paragraph
from studyapp.exports.names import EXAMPLES, FIGURES
from studyapp.exports.results import StudyResults
from studyapp.exports.tables import StudyTables
from studyapp.text_templates import render_text

TEXTS = {
    "table.tex": as_latex,
    "details.tex": details_as_latex,
    "table.md": as_markdown,
    "results.json": as_json,
}
OF_A_REPORT = (*TEXTS, *FIGURES)


def write(data: StudyTables, folder: Path, names: Sequence[str]) -> None:
    results, study = StudyResults(data), data.study
    tables = {
        "answers": data.answers,
        "participants": data.participants,
        "questions": results.questions,
    }
    for name in names:
        path = folder / name
        if name in OF_A_REPORT:
            write_whole(path, file_of_report(results.report, name))
        elif name in EXAMPLES:
            path.write_bytes(example_figure(results, path.suffix[1:]))
        elif name.endswith(".csv"):
            write_csv(path, data.codebook if name == "codebook.csv" else tables[path.stem])
        elif name == "data.xlsx":
            write_xlsx(path, {**tables, "codebook": data.codebook})
        elif name == "data.json":
            write_json(path, tables)
        elif name == "psych-ds":
            _write_psych_ds(data, tables, path)
        elif name == "methods.md":
            path.write_text(methods_paragraph(results), encoding="utf-8")
        else:
            context = {
                "study": study,
                "chance": data.scoring.chance,
                "ineligible": list(results.context.ineligible),
                "fixes_classes": results.context.plan_fixes_classes,
                "primary": defuse(study.primary),  # as answers.csv has it
                "is_weighted": bool(data.importances),
            }
            path.write_text(render_text(f"exports/{name}.txt", context), encoding="utf-8")


def file_of_report(report: Report, name: str) -> bytes:
    """One of OF_A_REPORT."""
    if name in TEXTS:
        return TEXTS[name](report).encode()
    figure, kind = name.split(".")
    return plots.render(report, figure, kind)


def _write_psych_ds(data: StudyTables, tables: dict[str, Table], folder: Path) -> None:
    study = data.study
    (folder / "data").mkdir(parents=True)
    # The standard allows only letters and digits in a keyword's value.
    value = re.sub("[^A-Za-z0-9]", "", study.slug) or "study"
    for name, table in tables.items():
        write_csv(folder / "data" / f"study-{value}_description-{name}_data.csv", table)
    meanings = {column: text for table in data.meanings.values() for column, text in table.items()}
    marks = sentences.marks(study.is_rehearsal, data.planted, study.is_sample)
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": study.slug,
        "description": " ".join(
            [*marks, f"Answers to the {study.task.name} game “{study.title}”."]
        ),
        "identifier": f"sha256:{study.frozen_hash}",
        "variableMeasured": [
            {"@type": "PropertyValue", "name": name, "description": text}
            for name, text in meanings.items()
        ],
    }
    text = json.dumps(description, indent=1, ensure_ascii=False)
    (folder / "dataset_description.json").write_text(text, encoding="utf-8")

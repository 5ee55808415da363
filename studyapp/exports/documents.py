"""The exports that need the analysis, or more than one table."""

import json
import re
from collections.abc import Iterable, Sequence

from extraction.shared.escaping import defuse
from studyapp.analysis.presentation import plots, sentences
from studyapp.analysis.presentation.json_report import as_json
from studyapp.analysis.presentation.table_files import as_latex, as_markdown, details_as_latex
from studyapp.analysis.report import Report
from studyapp.analysis.writing.tables import Table
from studyapp.analysis.writing.text_files import Csv, as_records
from studyapp.analysis.writing.workbooks import as_xlsx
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


def documents_of(data: StudyTables, names: Sequence[str]) -> dict[str, Iterable[bytes]]:
    """By path."""
    results = StudyResults(data)
    files: dict[str, Iterable[bytes]] = {}
    for name in names:
        if name == "questions.csv":
            files[name] = Csv(results.questions)
        elif name == "codebook.csv":
            files[name] = Csv(data.codebook)
        elif name == "data.xlsx":
            files[name] = as_xlsx(_tables(results) | {"codebook": data.codebook})
        elif name == "data.json":
            files[name] = as_records(_tables(results))
        elif name == "psych-ds":
            files |= {f"{name}/{path}": pieces for path, pieces in _psych_ds(results).items()}
        else:
            files[name] = [_small_file(results, name)]
    return files


def _tables(results: StudyResults) -> dict[str, Table]:
    return {
        "answers": results.data.answers,
        "participants": results.data.participants,
        "questions": results.questions,
    }


def _small_file(results: StudyResults, name: str) -> bytes:
    if name in OF_A_REPORT:
        return file_of_report(results.report, name)
    if name in EXAMPLES:
        return example_figure(results, name.rpartition(".")[2])
    if name == "methods.md":
        return methods_paragraph(results).encode()
    context = {
        "study": results.study,
        "chance": results.data.scoring.chance,
        "ineligible": list(results.context.ineligible),
        "fixes_classes": results.context.plan_fixes_classes,
        "primary": defuse(results.study.primary),  # as answers.csv has it
        "is_weighted": bool(results.data.importances),
    }
    return render_text(f"exports/{name}.txt", context).encode()


def file_of_report(report: Report, name: str) -> bytes:
    """One of OF_A_REPORT."""
    if name in TEXTS:
        return TEXTS[name](report).encode()
    figure, kind = name.split(".")
    return plots.render(report, figure, kind)


def _psych_ds(results: StudyResults) -> dict[str, Iterable[bytes]]:
    data, study = results.data, results.study
    # The standard allows only letters and digits in a keyword's value.
    value = re.sub("[^A-Za-z0-9]", "", study.slug) or "study"
    tables = {
        f"data/study-{value}_description-{name}_data.csv": Csv(table)
        for name, table in _tables(results).items()
    }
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
    return {**tables, "dataset_description.json": [text.encode()]}

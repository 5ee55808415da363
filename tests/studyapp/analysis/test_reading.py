"""Every row of a file is analysed or counted, or the file is refused with the place."""

import base64
import io
import json
import re
import tracemalloc
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

HEADER = ["participant", "expert", "method", "class", "concept", "question", "score", "comment"]
ROWS = [
    [
        f"p{player}",
        player % 2 == 0,
        method,
        f"class{question % 2}",
        f"{method}-{question % 4}",
        f"{method}-q{question}",
        int((player + 1) * (question + len(method)) % 7 > 1),
        "",
    ]
    for player in range(4)
    for method in ("abc", "craft")
    for question in range(12)
]


def text(rows=ROWS, header=HEADER):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def changed(column, cells):
    """The rows with these cells, by their number in the file."""
    rows = [list(row) for row in ROWS]
    for number, cell in cells.items():
        rows[number - 2][HEADER.index(column)] = cell
    return rows


def with_column(name, cell_of):
    return text([[*row, cell_of(row)] for row in ROWS], [*HEADER, name])


@pytest.fixture
def workbook(tmp_path):
    def write(sheets, edit=lambda book: None):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            edit(book)
        return tmp_path / "a.xlsx"

    return write


REFUSED = {
    "row 40 opens a quote": text(changed("comment", {40: '"blurry'})),
    "row 41 opens a quote": text(changed("comment", {41: '"blurry', 60: 'a 5" screen'})),
    "row 42 opens a quote": text(changed("comment", {42: '"', 43: '"'})),
    "row 43 opens a quote": text(changed("concept", {43: '"abc-1', 44: 'abc-2"'})),
    "row 1 opens a quote": text(changed("comment", {9: '"'}), [*HEADER[:-1], '"comment']),
    "row 2 opens a quote": text(changed("comment", {2: '"'}) * 40),
    "row 97, the last, has fewer cells": text()[:-2],
    "row 1 holds an answer above the header": text([HEADER, *ROWS[1:]], ROWS[0]),
    "row 5: concept is 'NA'": text(changed("concept", {5: "NA"})),
    "row 5: participant is 'NA'": text(changed("participant", {5: "NA"})),
    "row 5: class is 'nan'": text(changed("class", {5: "nan"})),
    "row 5: class is 'NULL'": text(changed("class", {5: "NULL"})),
    "row 5: participant is 'P0', but an earlier": text(changed("participant", {5: "P0"})),
    "row 5: method is 'N/A'": text(changed("method", {5: "N/A"})),
    "row 5: question is '#REF!'": text(changed("question", {5: "#REF!"})),
    "row 5: expert is 'PRAWDA'.*save it as XLSX": text(changed("expert", {5: "PRAWDA"})),
    "row 26: the question 'abc-q0' is under the concept": text(changed("concept", {26: "abc-2"})),
    "row 26: the question 'abc-q0' is under the class": text(changed("class", {26: "clas0"})),
    "row 26: the question 'abc-q0' is under the method": text(changed("method", {26: "craft"})),
    "row 3: p0 is both finished and not": with_column("finished", lambda row: row is not ROWS[1]),
    "row 3: p0 is both analysed and not": with_column("analysed", lambda row: row is not ROWS[1]),
    "row 3: p0 is both marked as": with_column("failed_checks", lambda row: row is ROWS[1]),
    "row 2: p0 is analysed, but not finished": text(
        [[*row, True, False] for row in ROWS], [*HEADER, "analysed", "finished"]
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_table_that_would_be_misread_is_refused_with_the_row(report_of, message):
    with pytest.raises(CommandError, match=message):
        report_of(REFUSED[message])


ACCEPTED = {
    "a comment of several lines": text(changed("comment", {9: '"slow, blurry,\nand ""odd"""'})),
    "quotes within a comment": text(changed("comment", {9: 'a 5" screen', 12: '"odd" ones'})),
    "the header repeated": text([*ROWS[:48], HEADER, *ROWS[48:]]),
    "no empty cells at the end": text().replace(",\n", "\n"),
    "scores as truths": text([[*row[:6], str(bool(row[6])).upper(), ""] for row in ROWS]),
    "Portuguese": text().replace("True", "VERDADEIRO").replace("False", "FALSO"),
    "a concept in another case": text(changed("concept", {26: "ABC-0"})),
    "a class in another case": text(changed("class", {26: "CLASS0"})),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_good_table_gives_the_same_result(report_of, name):
    assert report_of(ACCEPTED[name]) == report_of(text())


def test_questions_may_be_numbered_within_each_concept_and_concepts_within_each_class(report_of):
    numbers = [int(row[5].partition("q")[2]) for row in ROWS]
    rows = [[*row[:4], n % 4 // 2, n // 4, *row[6:]] for row, n in zip(ROWS, numbers, strict=True)]
    report, clean = report_of(text(rows)), report_of(text())
    assert report["verdict"] == clean["verdict"]
    assert len(report["by_question"]) == len(clean["by_question"])


def test_without_the_column_expert_everyone_counts_overall(report_of):
    report = report_of(text().replace("expert", "age group"))
    assert report["table"]["overall"] == report_of(text())["table"]["overall"]
    assert report["expertise_unknown"] == 4


def test_a_baseline_may_be_called_none(report_of):
    assert report_of(text().replace("craft", "none"))["methods"] == ["abc", "none"]


def test_the_column_analysed_decides_who_counts(report_of):
    def table(*analysed):
        rows = [[*row[:6], 0 if row[0] == "p0" else row[6], row[0] in analysed] for row in ROWS]
        return text(rows, [*HEADER[:-1], "analysed"])

    assert report_of(table("p0", "p1", "p2"))["exclusions"] == {"p3": "marked as not analysed"}
    assert report_of(table("p1", "p2", "p3"))["exclusions"] == {"p0": "below chance"}
    assert report_of(table("p1", "p2", "p3"), "--keep-below-chance")["analysed"] == 4


def test_a_table_goes_on_in_its_numbered_sheets_and_other_sheets_do_no_harm(report_of, workbook):
    backwards = [row[::-1] for row in [HEADER, *ROWS[30:60]]]
    sheets = {
        "read me": [["A pilot"]],
        "answers": [HEADER, *ROWS[:30]],
        "answers 2": backwards,
        "people": [["participant", "age"], ["p0", 31]],
        "answers 3": [HEADER, *ROWS[60:]],
        "empty": [],
    }

    def style_a_far_cell(book):
        book.worksheets()[1].write_blank(1_048_575, 90, None, book.add_format({"bold": True}))

    assert report_of(workbook(sheets, style_a_far_cell)) == report_of(text())


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("second wave", [HEADER, *ROWS[48:]], "'answers' and 'second wave' both hold answers"),
        ("answers 2", ROWS[48:], "'answers 2' holds answers, but not under the header"),
        ("answers 2", [[*HEADER[:3], "x", *HEADER[4:]], *ROWS[48:]], "has other columns"),
        ("answers 2", [["x", "subject"], ["", *ROWS[48]]], "not under the header"),
        ("answers 2", [[], HEADER, ROWS[0]], "sheet 'answers 2', row 3: p0 answers the same"),
    ],
)
def test_no_sheet_of_answers_is_dropped(report_of, workbook, name, rows, message):
    with pytest.raises(CommandError, match=message):
        report_of(workbook({"answers": [HEADER, *ROWS[:48]], name: rows}))


def test_an_error_cell_is_not_taken_for_an_empty_one(report_of, workbook):
    def break_a_formula(book):
        book.worksheets()[0].write_formula("B4", "=1/0", None, "#DIV/0!")

    with pytest.raises(CommandError, match="row 4: expert is '#DIV/0!'"):
        report_of(workbook({"answers": [HEADER, *ROWS]}, break_a_formula))


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_loaded(report_of, workbook):
    def write_far_away(book):
        book.worksheets()[0].write(200_000, 30, " ")

    with pytest.raises(CommandError, match="row 200001 and column 31"):
        report_of(workbook({"answers": [HEADER, *ROWS]}, write_far_away))


def test_a_workbook_that_shows_one_long_text_very_often_is_refused(report_of, workbook):
    with pytest.raises(CommandError, match="its cells hold over"):
        report_of(workbook({"answers": [HEADER, *ROWS], "notes": [["x" * 30_000] * 100] * 30}))


def test_a_workbook_that_unpacks_to_far_more_than_its_size_is_refused(report_of, workbook):
    path = workbook({"answers": [HEADER, *ROWS]})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 70 * 2**20)
    with pytest.raises(CommandError, match="unpacks to over"):
        report_of(path)


@pytest.mark.parametrize("start", ["", text()], ids=["alone", "after answers"])
def test_one_endless_line_is_refused_in_little_memory(report_of, tmp_path, start):
    (tmp_path / "line.csv").write_text(start + "a," * 10_000_000)
    report_of(text())  # so that the imports are not measured
    tracemalloc.start()
    with pytest.raises(CommandError, match="is over the limit of 100000 letters"):
        report_of(tmp_path / "line.csv")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 2**20


@pytest.mark.parametrize(("command", "shown"), [("analyze", "+/- SD"), ("power", "You need")])
def test_a_terminal_that_knows_only_ascii_gets_the_report(tmp_path, command, shown):
    (tmp_path / "a.csv").write_text(text().replace("class0", "église"), encoding="utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    options = ["--classes=50", "--concepts=500", "--pool=2000"] if command == "power" else []
    call_command(command, "--csv", str(tmp_path / "a.csv"), *options, stdout=terminal)
    assert shown in terminal.buffer.getvalue().decode()


def test_another_task_sets_the_scores_the_positions_and_chance(report_of):
    rows = [
        (player, method, int(place <= right), place, place if place <= right else 1)
        for player, right in (("guesser", 1), ("wrong", 0), ("good", 5))
        for method in ("abc", "craft")
        for place in range(1, 7)
    ]
    table = text(rows, ["participant", "method", "score", "right_group", "ticked"])
    report = report_of(table, "--task", "intruder")
    assert (report["exclusions"], report["chance"]) == ({"wrong": "below chance"}, 100 / 6)
    assert [row["position"] for row in report["by_position"]] == [1, 2, 3, 4, 5, 6]
    with pytest.raises(CommandError, match="1 to 3"):
        report_of(table)


def published_table():
    """With other names, and with columns of its own that bear the names of ours."""
    ours = pd.read_csv(io.StringIO(text()))
    theirs = ours.rename(columns={"participant": "Subject ID", "method": "arm", "score": "correct"})
    return theirs.assign(method="online", score=17, confidence="high", description="x")


RENAMING = ("--column", "participant=subject_id", "method=ARM", "--column", "score=correct")


def test_other_peoples_column_names_give_the_same_result(report_of):
    assert report_of(published_table(), *RENAMING) == report_of(text())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "names the column participant; .* --column participant=NAME"),
        ((*RENAMING, "class=kind"), "names the column kind"),
        ((*RENAMING, "colour=arm"), "no column 'colour', only: participant"),
        ((*RENAMING, "score=arm"), "score is given twice"),
        (("--column", "subject_id"), "Give OURS=YOURS"),
        ((*RENAMING, "--primary", "ice"), "no condition 'ice', only: abc, craft"),
        ((*RENAMING, "--groups", 9), "2 to 5 groups"),
    ],
)
def test_a_mistake_in_naming_columns_is_named(report_of, options, message):
    with pytest.raises(CommandError, match=message):
        report_of(published_table(), *options)


def test_the_upload_page_takes_column_names_and_offers_its_report(signed_in, report_of):
    upload = SimpleUploadedFile("a.csv", published_table().to_csv(index=False).encode())
    names = {"column_participant": "Subject ID", "column_method": "arm", "column_score": "correct"}
    fields = {"table": upload, "below_chance": "on", "primary": "CRAFT", **names}
    page = signed_in("analyst").post("/analyse/", fields).text
    link = re.search(r'href="data:application/zip;base64,([^"]+)"', page)[1]
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(link)))
    assert {"table.tex", "results.pdf"} < set(archive.namelist())
    assert json.loads(archive.read("results.json")) == report_of(text(), "--primary", "craft")

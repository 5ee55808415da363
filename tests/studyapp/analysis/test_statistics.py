import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from scipy import stats

from studyapp.analysis.comparisons import holm, welch

DATA = Path(__file__).parents[2] / "data"  # expected.json is what reference.R finds in answers.csv
HEADER = "participant,expert,method,concept,question,score\n"


@pytest.fixture
def analyze(command, tmp_path):
    def run(text):
        (tmp_path / "answers.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert not re.search(
            r"\b(nan|inf)\b", command("analyze", "--csv", tmp_path / "answers.csv")
        )
        return json.loads(command("analyze", "--csv", tmp_path / "answers.csv", "--json"))

    return run


def table(*players):
    """Each player is (expert, scores on abc, scores on craft, ...)."""
    return HEADER + "".join(
        f"p{number},{expert},{method},c,q{question},{score}\n"
        for number, (expert, *by_method) in enumerate(players)
        for method, scores in zip(("abc", "craft", "ice"), by_method, strict=False)
        for question, score in enumerate(scores)
    )


def test_welchs_tests_and_the_exclusion_match_r(analyze):
    ours = analyze((DATA / "answers.csv").read_text())
    expected = json.loads((DATA / "expected.json").read_text())
    assert ours["excluded"] == expected["excluded"] == ["p217"]
    for family in ("welch_abc_vs_craft", "welch_experts_vs_non_experts"):
        for row, figures in expected[family].items():
            for name, value in figures.items():
                assert ours[family][row][name] == pytest.approx(value, rel=1e-8, abs=0)
    for name, value in expected["paired"].items():
        assert ours["paired_abc_vs_craft"]["overall"][name] == pytest.approx(value, rel=1e-8, abs=0)
    assert ours["verdict_abc_vs_craft"]["se"] == pytest.approx(
        expected["mixed_model"]["se"], rel=0.1
    )
    assert ours["verdict"][0].startswith(
        "Players matched ABC's concepts better than CRAFT's, by 7.9"
    )
    assert ours["without_exclusions"]["table"]["overall"]["abc"]["n"] == 217


def test_welch_stays_welch_for_equal_sizes():
    first, second = pd.Series([1.0, 2, 3, 4]), pd.Series([0.0, 10, 20, 40])
    expected = stats.ttest_ind(first, second, equal_var=False)
    ours = welch(first, second)
    assert (ours.t, ours.df, ours.p) == pytest.approx(
        (expected.statistic, expected.df, expected.pvalue)
    )
    cohens_d = (2.5 - 17.5) / np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    assert ours.hedges_g == pytest.approx(cohens_d * (1 - 3 / (4 * 6 - 1)), rel=2e-3)


def test_holm_steps_down_and_never_decreases():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_three_methods_are_compared_pairwise_with_holms_correction(analyze):
    result = analyze(table(*[("yes", [1, 1], [a, 0.5], [0, a]) for a in (0, 1, 1, 0.5, 1)]))
    tests = [
        result[f"welch_{pair}"]["overall"]
        for pair in ("abc_vs_craft", "abc_vs_ice", "craft_vs_ice")
    ]
    assert [test["p_holm"] for test in tests] == holm([test["p"] for test in tests])
    assert (
        result["paired_abc_vs_ice"]["overall"]["p_holm"]
        > result["paired_abc_vs_ice"]["overall"]["p"]
    )


def test_exactly_chance_stays_in_and_less_is_excluded(analyze):
    result = analyze(table(("yes", [1, 0, 0], [0.5, 0.5, 0]), ("no", [1, 0, 0], [0.5, 0, 0])))
    assert result["excluded"] == ["p1"]


def test_unknown_expertise_counts_overall_only_and_a_missing_method_not_at_all(analyze):
    result = analyze(table(("yes", [1], [1]), ("", [1], [0]), ("NA", [0], [1]), ("no", [1], [])))
    assert [result["table"][row]["abc"]["n"] for row in result["table"]] == [1, 0, 3]
    assert (result["unfinished"], result["expertise_unknown"]) == (["p3"], 2)


@pytest.mark.parametrize(
    ("players", "note"),
    [
        ([("yes", [1], [1])], "two players"),
        ([("yes", [0], [0])] * 3, "two players"),
        ([("yes", [1, 1, 0], [1, 0, 0])] * 7, "do not vary"),
    ],
)
def test_where_there_can_be_no_test_it_says_why(analyze, players, note):
    test = analyze(table(*players))["welch_abc_vs_craft"]["overall"]
    assert test["p"] is None
    assert note in test["note"]


CLEAN = table(("TRUE", [1, 0.5], [0, 1]), ("FALSE", [1, 1], [0.5, 0]), ("TRUE", [1, 0], [1, 1]))


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Pilot study, spring\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace(HEADER, HEADER.upper()).replace("abc", "ABC", 3),
        CLEAN.replace("TRUE", "Yes").replace("FALSE", "0"),
        CLEAN.replace("\n", ",,\n"),
        ("Étude\nsep=,\n" + CLEAN).encode("cp1252"),
        "\n".join(",".join(f'"{c}"' for c in line.split(",")[::-1]) for line in CLEAN.splitlines()),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_result(analyze, variant):
    assert analyze(variant) == analyze(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row names"),
        (HEADER, "no answers"),
        (CLEAN.replace("score", "points"), "names the column score"),
        (CLEAN.replace("concept", "Score"), "two columns are named score"),
        (CLEAN.replace("0.5", "0.7"), "row 3: score is '0.7'"),
        (CLEAN.replace("0.5", ""), "row 3: score is ''"),
        (CLEAN.replace("0.5", "0,5"), "row 3 has more cells"),
        (CLEAN.replace("abc", "abc.", 1), "row 2: only 1 of 3 players have the method 'abc.'"),
        (CLEAN.replace("FALSE", "maybe"), "row 6: expert is 'maybe'"),
        (CLEAN + "p0,FALSE,abc,c,q9,1\n", "row 14: p0 is both an expert and not"),
        (CLEAN + "p0,TRUE,abc,c,q0,1\n", "row 14: p0 answers the same question again"),
        (
            "participant,expert,method,score,simulated\na,1,abc,1,1\nb,1,abc,1,0\n",
            "mixes simulated",
        ),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace(",c,", ",,", 1), "row 2: concept is ''"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_place(analyze, text, message):
    with pytest.raises(CommandError, match=message):
        analyze(text)


@pytest.mark.parametrize(
    ("dropped", "limit"),
    [(["concept"], "this study's concepts only"), (["concept", "question"], "questions only")],
)
def test_without_concepts_or_questions_it_says_what_it_cannot_conclude(analyze, dropped, limit):
    header, rest = (DATA / "answers.csv").read_text().split("\n", 1)
    result = analyze(
        re.sub("|".join(dropped), lambda name: f"other_{name[0]}", header) + "\n" + rest
    )
    assert limit in result["verdict"][-1]
    assert result["verdict_abc_vs_craft"]["se"] < 2.2
    assert result["standard_deviations"] is None


def test_a_workbook_and_an_upload_give_the_same_result(analyze, command, signed_in, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.XLSX") as book:
        book.add_worksheet().write(0, 0, "Read me")
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Pilot")
        for number, line in enumerate(CLEAN.splitlines()):
            cells = [
                {"TRUE": True, "FALSE": 0, "1": 1, "0": 0, "0.5": 0.5}.get(c, c)
                for c in line.split(",")
            ]
            sheet.write_row(2 + 2 * number, 1, cells)
    assert json.loads(command("analyze", "--csv", tmp_path / "a.XLSX", "--json")) == analyze(CLEAN)
    analyst = signed_in("analyst")

    def upload(name, content):
        return analyst.post("/analyse/", {"table": SimpleUploadedFile(name, content)}).text

    assert "75.00 ± 25.00" in upload("a.xlsx", (tmp_path / "a.XLSX").read_bytes())
    assert "b.xlsx: File is not a zip file" in upload("b.xlsx", CLEAN.encode())
    page = upload("c.csv", CLEAN.replace("craft", "<i>$x^_&").encode())
    assert ("&lt;i&gt;" in page, "<i>" in page) == (True, False)


def test_the_table_is_written_as_latex_and_markdown_with_names_as_text(command, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.replace("craft", "[My]_b|&--1%"))
    command("analyze", "--csv", tmp_path / "a.csv", "--out", tmp_path / "out")
    latex = (tmp_path / "out/table.tex").read_text()
    assert "\n" + r"{[}My]\_b\textbar{}\&-{}-1\% & " in latex
    assert latex.count(r"\begin{table}") == 1
    assert r"| \[My\]\_b\|&--1% | " in (tmp_path / "out/table.md").read_text()
    with pytest.raises(CommandError, match="exists"):
        command("analyze", "--csv", tmp_path / "a.csv", "--out", tmp_path / "out")


def test_without_the_column_finished_a_dropout_is_known_by_its_few_answers(analyze):
    whole = [("yes", [1] * 4, [0.5] * 4)] * 3
    found = analyze(table(*whole, ("no", [1], [1]), ("no", [1] * 3, [1] * 4)))
    assert (found["unfinished"], found["analysed"], found["incomplete"]) == (["p3"], 4, 1)


def test_columns_named_as_ids_and_a_spreadsheets_own_words_for_true_are_read(analyze):
    clean = table(("TRUE", [1, 0], [1, 1]), ("FALSE", [1, 1], [0.5, 1]))
    saved = clean.replace(HEADER, "Participant ID,expert,method,concept_id,questionId,score\n")
    assert analyze(saved.replace("TRUE", "WAHR").replace("FALSE", "FALSCH")) == analyze(clean)

"""The results page, `analyze`, `export` and `simulate`."""

import csv
import hashlib
import html
import io
import json
import re
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from django.core.management import CommandError
from python_calamine import CalamineWorkbook
from support.recomputing import assert_recomputed, output_of

from benchmarks.simulated_studies import Design, Truth, simulate
from studyapp.analysis.writing import workbooks
from studyapp.analysis.writing.tables import Table
from studyapp.exports.names import FILES
from studyapp.models import Participant, Study, Trial
from studyapp.runtime import disk_space

pytestmark = pytest.mark.slow

STUDY_ONLY = ("declined", "withdrawn", "demographics")


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def sheet_of(path, name):
    return (
        CalamineWorkbook.from_path(path)
        .get_sheet_by_name(name, load_merged_cells=False)
        .to_python()
    )


@pytest.fixture
def analyst(signed_in):
    return lambda: signed_in("analyst", *Study.objects.all())


@pytest.fixture
def rehearsal(imported, command):
    command("create_study", "dry", "--rehearsal", "--attention-checks", 2)
    command("simulate", "dry", "--participants", 120)
    return Study.objects.get(slug="dry")


def test_a_study_without_players_says_so_everywhere(study, analyst, command, tmp_path):
    assert "Nobody has finished a game yet" in analyst().get("/results/pilot/").text
    assert "No verdict on ABC against CRAFT: it needs two players" in command("analyze", "pilot")
    command("export", "pilot", "--out", tmp_path)
    assert "NaN" not in (tmp_path / "results.json").read_text()


def test_a_player_who_only_consented_counts_as_unfinished(new_player, analyze):
    new_player()
    assert analyze("pilot")["unfinished"] == ["p0001"]


def test_played_games_reach_the_table_and_the_export(
    new_player, analyst, analyze, command, tmp_path
):
    links = [
        new_player().begin(nationality="=1+1", age=31).play(0).link,
        new_player().begin(is_expert="no").play(0, 1).link,
        new_player().begin(is_expert="no").play(2).link,
        new_player().begin().play(0, count=12).link,
    ]
    result = analyze("pilot")
    assert (result["exclusions"], result["unfinished"]) == ({"p0003": "below chance"}, ["p0004"])
    assert [row["craft"]["mean"] for row in result["table"].values()] == [100, 50, 75]
    assert [method["hedged"] for method in result["hedging"]] == [50, 50]
    assert result["demographics"]["age"]["median"] == 31
    client = analyst()
    assert "75.00 ± 35.36" in client.get("/results/pilot/").text

    command("export", "pilot", "--out", tmp_path)
    from_file = analyze("--csv", tmp_path / "answers.csv")
    assert (
        from_file == result | dict.fromkeys(STUDY_ONLY) == analyze("--csv", tmp_path / "data.xlsx")
    )
    answers = rows_of(tmp_path / "answers.csv")
    assert [row["analysed"] for row in answers] == ["True"] * 80 + ["False"] * 50
    for row in answers[:40]:
        assert (row["ticked"], row["score"], row["response_ms"]) == (
            row["right_group"],
            "1.0",
            "1500",
        )
        assert row[f"group_{row['right_group']}"] == row["concept"]
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", row["answered_at"])
    assert rows_of(tmp_path / "participants.csv")[0]["nationality"] == "'=1+1"
    assert "=1+1" in sheet_of(tmp_path / "data.xlsx", "participants")[1]
    assert (
        hashlib.sha256((tmp_path / "design.json").read_bytes()).hexdigest()
        == Study.objects.get().frozen_hash
    )
    for name in FILES:
        assert client.get(f"/results/pilot/{name}").getvalue() == (tmp_path / name).read_bytes()
    secrets = [link.split("/")[2] for link in links]
    secrets += [
        secret
        for row in Participant.objects.values_list(
            "token_hash", "withdrawal_hash", "completion_code"
        )
        for secret in row
        if secret
    ]
    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*"))
    assert not [secret for secret in secrets if secret.encode() in everything]


def test_failed_attention_checks_exclude_by_the_frozen_rule_whatever_the_score(
    published, join, analyze
):
    published("--attention-checks", 2, "--checks-forgiven", 1, "--keep-below-chance")
    for _ in range(3):
        join().begin().play(0, count=8)
    Trial.objects.filter(kind="check", participant__number=1).update(score=0)
    Trial.objects.filter(question__name="check1", participant__number=2).update(score=0)
    Trial.objects.filter(kind="scored", participant__number=3).update(score=0)
    assert analyze("small")["exclusions"] == {"p0001": "attention checks"}


def test_planted_trouble_shows_as_the_hardest_question_and_the_most_confused_pair(
    rehearsal, analyze, analyst
):
    question = rehearsal.questions.get(name="q007")
    pair = sorted(group["concept"] for group in question.groups[:2])
    for trial in Trial.objects.filter(kind="scored").select_related("question"):
        shown = [trial.question.groups[int(index)]["concept"] for index in trial.layout]
        right = shown[trial.right_group - 1]
        if right in pair and set(pair) <= set(shown):
            trial.response, trial.score = str(shown.index(pair[pair[0] == right]) + 1), 0
            trial.save()
    result = analyze("dry")
    assert {"concepts": pair, "confused": 100}.items() <= result["most_confused"][0].items()
    assert "q007" in [row["question"] for row in result["hardest_questions"] if row["mean"] == 0]
    assert f"/tiles/{question.example}.jpg" in analyst().get("/results/dry/").text


def test_filters_narrow_the_answers_but_not_the_exclusions(rehearsal, analyze, analyst):
    whole, daisies = analyze("dry"), analyze("dry", "--class", "DAISY", "--expertise", "experts")
    assert daisies["excluded"] == whole["excluded"] != []
    assert [daisies["table"][row]["abc"]["n"] for row in ("overall", "non_experts")] == [
        whole["table"]["experts"]["abc"]["n"],
        0,
    ]
    assert {row["class"] for row in daisies["by_class"]} == {"daisy"}
    page = analyst().get("/results/dry/?class=daisy&expertise=experts&model=resnet50").text
    assert "Filtered to: experts, daisy, resnet50." in page
    assert f"{daisies['table']['overall']['abc']['mean']:.2f} ±" in page


def test_the_scripts_recompute_the_verdict_from_an_export_or_from_single_downloads(
    rehearsal, command, analyze, analyst, tmp_path, script
):
    program, name = script
    command("export", "dry", "--out", tmp_path / "export", "--only", "answers.csv", name)
    output = output_of(program, name, cwd=tmp_path / "export")
    assert_recomputed(output, analyze("dry"))

    (downloads := tmp_path / "my downloads").mkdir()
    for link in ("answers.csv", name):
        response = analyst().get(f"/results/dry/{link}")
        saved_as = re.search(r'filename="(.+)"', response["Content-Disposition"])[1]
        (downloads / saved_as).write_bytes(response.getvalue())
    assert output_of(program, downloads / f"dry-{name}", cwd=tmp_path) == output


def test_the_scripts_recompute_three_methods_on_unequal_classes_from_a_path(
    study, command, analyze, tmp_path, script
):
    program, name = script
    command("export", "pilot", "--out", tmp_path, "--only", name)
    design = Design(classes=4, players=40, methods=3, unequal=True, dropouts=0.2)
    answers = simulate(np.random.default_rng(0), design, Truth(lead=1, class_sd=0.5))
    answers = answers[(answers["class"] != 0) | (answers["method"] != "ice")]
    answers = answers.assign(
        expert=answers["participant"] % 2 == 0, finished=True, failed_checks=False
    )
    answers.to_csv(tmp_path / "other.csv", index=False)
    output = output_of(program, name, "other.csv", cwd=tmp_path)
    assert_recomputed(output, analyze("--csv", tmp_path / "other.csv"))


def test_the_export_of_a_study_that_keeps_low_scores_gives_the_studys_figures(
    published, join, command, analyze, tmp_path, monkeypatch
):
    published("--keep-below-chance")
    for choices in ((0,), (0, 1), (2,)):
        join().begin().play(*choices, count=6)
    monkeypatch.setattr(workbooks, "SHEET_ROWS", 6)
    command("export", "small", "--out", tmp_path, "--only", "answers.csv", "data.xlsx")
    result = analyze("small") | dict.fromkeys(STUDY_ONLY)
    assert result["analysed"] == 3
    for name in ("answers.csv", "data.xlsx"):
        assert analyze("--csv", tmp_path / name) == result


def test_a_plan_that_fixed_the_classes_stays_the_registered_result(
    rehearsal, command, analyze, analyst, tmp_path
):
    def exported(folder):
        names = ("methods.md", "table.tex", "table.md", "details.tex")
        command("export", "dry", "--out", folder, "--only", *names)
        return [(folder / name).read_text() for name in names]

    new = analyze("dry")
    assert "registered" not in "".join([*new["verdict"], *exported(tmp_path / "new")]).lower()

    frozen = rehearsal.frozen_design
    first_schema = json.loads(frozen.document)
    del first_schema["schema"]
    frozen.document = json.dumps(first_schema)
    frozen.save()

    old = analyze("dry")
    assert (new["main_result"], old["main_result"]) == ("verdict", "on_these_classes")
    assert old["verdict_abc_vs_craft"] == new["verdict_abc_vs_craft"]
    registered, beside, _ = old["verdict"]
    assert registered.endswith(new["verdict"][1].removeprefix("On these classes only, "))
    assert registered.startswith("Registered result")
    assert beside.lower() == f"over classes in general, not registered: {new['verdict'][0].lower()}"
    assert (
        old["main_table"]["craft"]["against_reference"]["p"]
        == old["on_these_classes_abc_vs_craft"]["p"]
    )
    methods, main_table, *tables = exported(tmp_path / "old")
    assert "They are the registered ones" in main_table
    assert "This interval is our registered result" in methods
    for text in (*tables, analyst().get("/results/dry/").text):
        assert "Registered, on these classes" in text
        assert "Verdict, over classes" in text


def test_a_filtered_page_plans_from_whole_games_as_the_command_does(rehearsal, command, analyst):
    client = analyst()
    whole, filtered = (
        html.unescape(re.search(r'href="(/planner/\?[^"]+)"', client.get(path).text)[1])
        for path in ("/results/dry/", "/results/dry/?class=daisy&expertise=experts")
    )
    assert filtered == whole
    assert "classes=2&" in whole
    assert "questions=40&" in whole
    page = html.unescape(client.get(f"{whole}&classes=10&difference=15").text)
    advice = (
        command("power", "dry", "--classes", 10, "--difference", 15).split("\n\n")[1].splitlines()
    )
    assert "80% range" in advice[1]
    assert [sentence for sentence in advice if sentence not in page] == []


def test_the_command_and_the_page_plan_alike_and_say_when_no_number_is_enough(command, signed_in):
    analyst = signed_in("analyst")
    options = ("--concept-sd", 8, "--classes", 12)
    players = re.search(r"You need \d+ analysed players", command("power", *options))[0]
    assert players in analyst.get("/planner/?concept_sd=8&classes=12").text
    assert "No number of players finds" in command("power", "--difference", 3)
    assert "The pool is the limit" in command("power", "--concepts", 500, "--pool", 40)
    assert "must be from 0.5" in analyst.get("/planner/?power=0.1").text
    with pytest.raises(CommandError, match="difference must be"):
        command("power", "--difference", "nan")


def test_the_zip_has_the_psych_ds_layout_and_a_meaning_for_every_column(rehearsal, analyst):
    archive = zipfile.ZipFile(io.BytesIO(analyst().get("/results/dry/export.zip").getvalue()))
    described = json.loads(archive.read("dry/psych-ds/dataset_description.json"))
    assert (described["@type"], "Simulated players" in described["description"]) == (
        "Dataset",
        True,
    )
    records = json.loads(archive.read("dry/data.json"))
    codebook = list(csv.DictReader(io.StringIO(archive.read("dry/codebook.csv").decode())))
    for table in ("answers", "participants", "questions"):
        meanings = [row["column"] for row in codebook if row["table"] == table and row["meaning"]]
        text = archive.read(f"dry/psych-ds/data/study-dry_description-{table}_data.csv").decode()
        header, *rows = csv.reader(io.StringIO(text))
        assert header == list(meanings) == list(records[table][0])
        assert set(header) <= {variable["name"] for variable in described["variableMeasured"]}
        assert ({len(row) for row in rows}, len(rows)) == ({len(header)}, len(records[table]))
    assert records["participants"][0]["answers"] == 40
    assert (
        "40 questions in random order, 20 for each condition"
        in archive.read("dry/methods.md").decode()
    )


def test_a_table_longer_than_a_sheet_goes_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "SHEET_ROWS", 3)
    table = Table.of_rows(["n"], [[n] for n in range(3)])
    (tmp_path / "a.xlsx").write_bytes(b"".join(workbooks.as_xlsx({"t": table})))
    assert [sheet_of(tmp_path / "a.xlsx", name) for name in ("t", "t 2")] == [
        [["n"], [0], [1]],
        [["n"], [2]],
    ]


def test_any_text_stays_itself_in_a_workbook(tmp_path):
    texts = ["<b>&amp;", " spaced ", "=1+1", "a\r\nb\x1b", "_x0041_", "草 🌱", "007"]
    table = Table.of_rows(["text", "none", "flag"], [[text, None, True] for text in texts])
    (tmp_path / "a.xlsx").write_bytes(b"".join(workbooks.as_xlsx({"t": table})))
    assert sheet_of(tmp_path / "a.xlsx", "t")[1:] == [[text, "", True] for text in texts]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        for part in book.namelist():
            ElementTree.fromstring(book.read(part))  # a strict reader


def test_large_files_stop_short_of_filling_the_disk_and_downloads_need_none(
    rehearsal, analyst, command, tmp_path, monkeypatch
):
    command("export", "dry", "--out", tmp_path / "out", "--only", "answers.csv", "study.zip")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*")}
    monkeypatch.setattr(disk_space, "KEPT_FREE_BYTES", shutil.disk_usage(tmp_path).total)
    for arguments in (
        ("export", "dry", "--out", tmp_path / "out", "--only", "answers.csv"),
        ("backup", tmp_path / "backup.zip"),
        ("import_study", tmp_path / "out" / "study.zip", "again"),
    ):
        with pytest.raises(CommandError, match="too little room"):
            command(*arguments)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*")} == before
    response, answers = analyst().get("/results/dry/answers.csv"), tmp_path / "out" / "answers.csv"
    assert response.getvalue() == answers.read_bytes()
    assert int(response["Content-Length"]) == answers.stat().st_size


def test_an_export_replaces_its_own_files_but_no_others(study, rehearsal, command, tmp_path):
    for _ in range(2):
        command("export", "dry", "--out", tmp_path, "--only", "answers.csv")
    with pytest.raises(CommandError, match="not from this study"):
        command("export", "pilot", "--out", tmp_path)
    assert len(rows_of(tmp_path / "answers.csv")) == 120 * 40


def test_simulated_players_never_join_people(study, command):
    with pytest.raises(CommandError, match="never mix"):
        command("simulate", "pilot", "--participants", 5)
    assert not Participant.objects.exists()


def test_simulated_players_are_labelled_everywhere(rehearsal, analyst, command, tmp_path):
    command("export", "dry", "--out", tmp_path)
    for name in ("answers.csv", "participants.csv"):
        assert {(row["simulated"], row["participant"][:3]) for row in rows_of(tmp_path / name)} == {
            ("True", "sim")
        }
    for text in (
        *(analyst().get(path).text for path in ("/", "/results/dry/")),
        *(command(name, "dry") for name in ("analyze", "power")),
        command("analyze", "--csv", tmp_path / "answers.csv"),
        *(
            (tmp_path / name).read_text()
            for name in ("table.tex", "table.md", "methods.md", "results.json")
        ),
        *(path.read_text() for path in tmp_path.glob("*.svg")),
    ):
        assert "Simulated players" in text


def test_simulated_players_favour_no_method(rehearsal, analyze):
    test = analyze("dry")["welch_abc_vs_craft"]["overall"]
    assert abs(test["difference"]) < 4  # three standard errors
    assert min(test["sd"]) > 5

"""Each task's rules, and its way through the whole app."""

import html
import re
from collections import Counter
from random import Random

import pytest
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from support.bundles import colour_of
from support.materials import material
from support.recomputing import assert_recomputed, output_of

from studyapp.design.dealing import Rules, deal
from studyapp.design.material import equalise
from studyapp.design.pool import draw_pool
from studyapp.models import Question, Study, Trial
from studyapp.tasks.registry import MATCHING, TASKS

ALL_TASKS = [*MATCHING.values(), TASKS["intruder"], TASKS["describe"]]
OPTIONS = {
    "two groups": ("--groups", 2),
    "five groups": ("--groups", 5),
    "intruder": ("--task", "intruder"),
    "describe": ("--task", "describe"),
}
CHANCES = {"two groups": 50, "five groups": 20, "intruder": 100 / 6, "describe": None}


@settings(max_examples=20)
@given(
    task=st.sampled_from(ALL_TASKS),
    classes=st.integers(1, 4),
    count=st.integers(5, 8),
    shared=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 1000),
)
def test_every_task_keeps_the_rules_on_any_material(task, seed, **options):
    usable = equalise(material(**options), task.needs)
    rules = Rules(("abc", "craft"), task.scoring.groups, questions=12, pool=48, checks=1, seed=seed)
    pool = draw_pool(task.draw, usable, rules, may_shrink=False)
    for question in pool:
        concepts = {each.label: each for each in usable.by_method[question.method][question.topic]}
        assert len({tile.photo for tile in question.tiles}) == len(question.tiles)
        assert len({group.concept for group in question.groups}) == task.scoring.concepts
        assert all(
            set(group.tiles) <= set(concepts[group.concept].tiles) for group in question.groups
        )
        if task.name == "intruder":
            intruder, *others = question.groups
            assert [group.concept for group in others] == [question.concept] * 5
            assert intruder.tiles[0] not in concepts[question.concept].tiles
    by_place = {(question.method, question.slot): question for question in pool}
    for player in range(8):
        game = [by_place[dealt.place] for dealt in deal(rules, player, Random(player))]
        uses = Counter(tile.file for question in game for tile in question.tiles)
        assert {uses[key.file] for question in game for key in task.keys_of(question)} <= {1}


@pytest.mark.parametrize("name", ["intruder", "describe"])
def test_every_concept_is_tested_about_equally_often(name):
    task = TASKS[name]
    rules = Rules(("abc", "craft"), task.scoring.groups, pool=240)
    pool = draw_pool(task.draw, equalise(material(), task.needs), rules, may_shrink=False)
    turns = Counter(question.concept for question in pool if question.is_in_pool)
    assert len(turns) == 60
    assert set(turns.values()) <= {3, 4, 5}


@pytest.mark.parametrize("task", ALL_TASKS, ids=lambda task: task.label)
def test_knowing_an_answer_is_worth_what_the_task_says(task):
    rng = Random(0)

    def mean(skill):
        responses = [task.simulate(skill, 1, 0, rng) for _ in range(3000)]
        scores = [
            task.score(given, 1) if task.scoring.chance else bool(given) for given in responses
        ]
        return sum(scores) / 3000

    assert mean(1) - mean(0) == pytest.approx(task.worth_of_knowing, abs=0.03)
    assert mean(0) == pytest.approx(task.scoring.chance or 0.25, abs=0.03)


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("intruder", {"group": ["1", "2"]}),
        ("intruder", {"group": ["7"]}),
        ("describe", {}),
        ("describe", {"description": [" \t\0"]}),
        ("describe", {"description": ["x" * 61]}),
        ("describe", {"description": ["fur"], "nothing": ["on"]}),
    ],
)
def test_what_is_no_answer_is_refused(name, sent):
    with pytest.raises(ValueError, match=r"Choose one|Type up to 60"):
        TASKS[name].parse(sent)


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIONS)
def test_a_rehearsal_of_each_task_is_audited_analysed_and_exported(
    imported, command, analyze, signed_in, tmp_path, name
):
    design = ("--questions", 12, "--pool", 40, "--attention-checks", 1, "--confidence")
    command("create_study", "dry", "--rehearsal", *design, *OPTIONS[name])
    pilots = re.findall(r"colour-only player ([\d.]+)%", command("audit_study", "dry"))
    assert [float(score) > 90 for score in pilots] == [True, True] * bool(CHANCES[name])
    command("simulate", "dry", "--participants", 40, "--effect", "abc=30")
    report = analyze("dry")
    assert report["chance"] == CHANCES[name]
    assert report["verdict_abc_vs_craft"]["difference"] == pytest.approx(30, abs=10)
    assert sum(row["n"] for row in report["by_confidence"]) == 12 * report["analysed"]
    files = (
        "answers.csv",
        "questions.csv",
        "codebook.csv",
        "methods.md",
        "table.tex",
        "example.svg",
    )
    command("export", "dry", "--out", tmp_path, "--only", *files)
    of_a_study = dict.fromkeys(("declined", "withdrawn", "demographics"))
    assert analyze("--csv", tmp_path / "answers.csv") == report | of_a_study
    study = Study.objects.get()
    images = len(study.questions.first().examples) + sum(
        len(group["tiles"]) for group in study.questions.first().groups
    )
    assert (tmp_path / "example.svg").read_text().count("<image") == images
    analyst = signed_in("analyst", study)
    texts = [(tmp_path / file).read_text() for file in ("answers.csv", "methods.md", "table.tex")]
    texts += [
        analyst.get(path).text for path in ("/results/dry/", "/studies/dry/preregistration.md")
    ]
    for text in texts:
        assert "ABC +30 points" in text
        assert "1/3" not in text
    assert analyst.get("/studies/dry/screens/").text.count("/tiles/") == 4 * images - len(
        study.questions.first().examples
    )


def test_the_intruder_that_a_player_sees_is_the_one_that_scores(published, join, export, analyze):
    published("--task", "intruder", "--practice", 0)
    player = join().begin()
    for step in range(4):
        tiles = re.findall(r'src="(/tiles/[^"]+)"', player.page())
        colours = [colour_of(player.request("get", tile).content) for tile in tiles]
        [odd] = [place for place, colour in enumerate(colours, 1) if colours.count(colour) == 1]
        last = player.post("answer", step=step, group=odd if step else odd % 6 + 1, response_ms=900)
    assert ("<strong>3</strong> of 4" in last.text, "about 17%" in last.text) == (True, True)
    answers = export("small", "answers.csv")
    for row in answers:
        shown = [row[f"group_{position}"] for position in range(1, 7)]
        assert shown.count(row["concept"]) == 5
        assert shown[int(row["right_group"]) - 1] != row["concept"]
    [pair] = analyze("small")["most_confused"]
    assert answers[0]["concept"] in pair["concepts"]
    assert pair["confused"] * pair["n"] == pytest.approx(100)


@pytest.mark.parametrize("task", TASKS)
def test_finished_games_show_all_questions_equally_though_a_third_drop_out(published, join, task):
    study = published("--task", task, "--practice", 0)
    for number in range(18):
        player = join().begin()
        for step in range(1 if number % 3 == 0 else 4):
            player.post("answer", step=step, group=1, description="fur", response_ms=900)
    finished = Trial.objects.filter(participant__finished_at__isnull=False)
    exposures = Counter(finished.values_list("question", flat=True))
    pool = study.questions.values_list("pk", flat=True)
    assert exposures.total() == 12 * 4
    assert {exposures[question] for question in pool} == {4}


def test_a_second_intruder_breaks_the_audit(imported, command):
    command("create_study", "odd", "--task", "intruder", "--questions", 4, "--pool", 12)
    question, other = Question.objects.filter(slot=0)
    question.groups[5] = other.groups[5]
    question.save()
    with pytest.raises(CommandError, match="Recognising the object"):
        command("publish_study", "odd")


def test_what_players_type_stays_text_everywhere(
    published, join, export, command, signed_in, tmp_path
):
    study = published("--task", "describe", "--attention-checks", 1)
    typed = ['=cmd|"/c"!A1', "<script>x</script>\0\r\nFell", "NA", ""]
    for number in (" ２７ ", "28"):
        player, responses = join().begin(), iter(["<b>practice", "two", *typed])
        for step in range(7):
            text = number if "type the number 27" in player.page() else next(responses)
            fields = {"description": text} if text else {"nothing": "on"}
            reply = player.post("answer", step=step, response_ms=1500, **fields).text
            assert ("&lt;b&gt;practice" in reply) == (step == 0)
        assert ("completion code" in reply, "points" in reply) == (True, False)
    answers = export("small", "answers.csv")
    assert [(row["description"], row["saw_something"], row["score"]) for row in answers[:4]] == [
        ("'" + typed[0], "True", ""),
        ("<script>x</script> Fell", "True", ""),
        ("NA", "True", ""),
        ("", "False", ""),
    ]
    assert [row["exclusion"] for row in export("small", "participants.csv")] == [
        "",
        "attention checks",
    ]
    command("export", "small", "--out", tmp_path / "small", "--only", "data.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "small/data.xlsx").get_sheet_by_name(
        "answers", load_merged_cells=False
    )
    assert typed[0] in sheet.to_python()[1]
    page = signed_in("analyst", study).get("/results/small/").text
    assert "fell (1), script (1), x (1)" in html.unescape(page)
    assert "<script>x" not in page


@pytest.mark.slow
def test_the_scripts_recompute_the_agreement_of_words(imported, command, analyze, tmp_path, script):
    program, name = script
    command(
        "create_study", "dry", "--rehearsal", "--task", "describe", "--questions", 12, "--pool", 24
    )
    command("simulate", "dry", "--participants", 16)
    Trial.objects.filter(step=4).update(response="Grüne Wiese, 草")
    Trial.objects.filter(step=5).update(response="NA")
    command("export", "dry", "--out", tmp_path, "--only", "answers.csv", name)
    assert_recomputed(output_of(program, name, cwd=tmp_path), analyze("dry"))

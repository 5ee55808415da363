"""Comparing methods, settings, models and layers; importance; designs as files; planted effects."""

import html
import json
from collections import Counter
from random import Random

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from support.forms import form_in
from support.recomputing import assert_recomputed, output_of

from extraction.shared.plot_style import METHOD_COLOURS
from studyapp.design.simulated import SimulatedPlayer, mean_skills
from studyapp.exports.results import analyse_study
from studyapp.models import Study, Trial

SHORT = ("--questions", 6, "--pool", 24)
USUAL = ("--models", "resnet50", "--layers", "layer4")
RESNET, VIT, LAYER = "craft/resnet50/layer4", "craft/ViT-S/blocks.10", "craft/resnet50/Mixed_3"


@pytest.fixture
def create(evaluated, command):
    def created(*options, slug="mine"):
        command("create_study", slug, *SHORT, *options)
        return Study.objects.get(slug=slug)

    return created


def bundles_by_condition(study):
    found = {name: set() for name in study.methods}
    for question in study.questions.all():
        found[question.method] |= {group["concept"].rsplit("/", 2)[0] for group in question.groups}
    return found


def questions_of(slug):
    questions = Study.objects.get(slug=slug).questions.order_by("pk")
    return list(questions.values_list("method", "slot", "class_name", "example", "groups"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            ("--methods", "craft", "CRAFT-r25"),
            {"craft": RESNET, "craft-r25": "craft-r25/resnet50/layer4"},
        ),
        (
            ("--compare", "models", "--layers", "layer4", "blocks.10"),
            {"ViT-S": VIT, "resnet50": RESNET},
        ),
        (("--compare", "layers"), {"Mixed_3": LAYER, "layer4": RESNET}),
        (
            ("--conditions", "Ours, v2=craft/ViT-S", "abc"),
            {"Ours, v2": VIT, "abc": "abc/resnet50/layer4"},
        ),
    ],
)
def test_each_condition_gets_its_own_bundles_and_the_same_classes(
    create, command, export, signed_in, tmp_path, options, expected
):
    study = create(*options, "--rehearsal")
    assert bundles_by_condition(study) == {name: {bundle} for name, bundle in expected.items()}
    command("simulate", "mine", "--participants", 2)
    answers = export("mine", "answers.csv")
    assert all(row["concept"].split("/")[1:3] == [row["model"], row["layer"]] for row in answers)
    assert Counter(Counter(row["class"] for row in answers).values()) == {6: 2}
    assert {row["method"] for row in answers} == set(expected)

    researcher = signed_in("researcher", study)
    (tmp_path / "design.toml").write_bytes(researcher.get("/studies/mine/design.toml").content)
    command("create_study", "again", "--design", tmp_path / "design.toml")
    researcher.account.studies.add(Study.objects.get(slug="again"))
    assert questions_of("again") == questions_of("mine")
    path = "/studies/again/design/"
    assert researcher.post(path, form_in(researcher.get(path), "slug")).status_code == 302
    assert questions_of("again") == questions_of("mine")


def test_bundles_can_be_chosen_and_named_in_the_browser(evaluated, signed_in):
    researcher = signed_in("researcher")
    fields = form_in(researcher.get("/new-study/"), "slug") | {
        **{"slug": "mine", "compare": "bundles", "primary": "=tokens", "questions_per_game": 4},
        **{"condition1_bundles": json.dumps(VIT.split("/")), "condition1_name": "=Tokens"},
        **{"condition3_bundles": json.dumps(LAYER.split("/")), "task_name": "intruder"},
    }
    page = researcher.post("/new-study/", fields | {"wanted_pool": 8}, follow=True).text
    study = Study.objects.get()
    assert bundles_by_condition(study) == {"=Tokens": {VIT}, LAYER: {LAYER}}
    assert (study.primary, study.title) == ("=Tokens", "Which picture is the odd one out?")
    assert "does not belong" in study.consent_text
    assert "Intruder: 4 questions" in page
    researcher.post("/studies/mine/do/publish/")
    assert b",'=Tokens," in researcher.get("/results/mine/questions.csv").getvalue()


def test_a_mistake_in_the_conditions_is_named(create):
    for options, message in {
        ("--compare", "models"): r"resnet50 has bundles of several layers \(Mixed_3, layer4\)",
        ("--compare", "models", "--models", "resnet50"): "two or more different",
        ("--compare", "layers", "--layers", "fc"): "No layer 'fc' is imported",
        ("--compare", "layers", "--models", "ViT-S"): "None of these models has bundles at two",
        ("--compare", "layers", "--methods", "ice"): "No ice concepts",
        ("--compare", "layers", "--conditions", "abc"): "not both",
        ("--conditions", "A=abc", "a=craft"): "not a twice",
        ("--conditions", "A=abc", "B=abc"): "A and B are the same bundles",
        ("--conditions", "A\n=abc", "craft"): "one line",
        ("--conditions", "abc/vgg", "craft"): "No abc/vgg concepts",
        ("--primary", "ice"): "no condition 'ice', only: abc, craft",
        ("--groups", 6): "2 to 5 groups",
        ("--task", "describe", "--groups", 3): "Only matching",
        ("--top-concepts", 2): "needs 3 concepts",
        ("--conditions", VIT, "abc", "--top-concepts", 3): "no importances .* evaluate",
    }.items():
        with pytest.raises(CommandError, match=message):
            create(*options)
    assert not Study.objects.exists()


def test_three_conditions_share_the_nearest_number_of_questions(evaluated, command):
    command("create_study", "three", "--methods", "abc", "craft", "craft-r25", "--task", "describe")
    assert Study.objects.get().questions_per_game == 39


def test_top_concepts_are_those_of_the_largest_importance_under_the_own_explainer(create):
    study = create(*USUAL, "--top-concepts", 3)
    shown = {group["concept"] for question in study.questions.all() for group in question.groups}
    assert {concept[-1] for concept in shown} == {"1", "2", "3"}  # of 1, -2, 3 and -4


def test_scores_stand_weighted_and_beside_each_bundles_fidelity(create, command, analyze, export):
    study = create("--conditions", "Ours=craft-r25", "Theirs=craft", *USUAL, "--rehearsal")
    command("simulate", "mine", "--participants", 8)
    Trial.objects.update(score=1)
    Trial.objects.filter(question__method="Ours", question__concept__name="daisy_3").update(score=0)
    report = analyze("mine")
    assert [row["weighted"] for row in report["main_table"].values()] == pytest.approx(
        [(100 + 60) / 2, 100]
    )
    assert [(row["method"], row["machine"], row["fidelity"]) for row in report["by_bundle"]] == [
        *[("ours", 100, 0.9)] * 2,
        *[("theirs", 100, 0.5)] * 2,
    ]
    assert "Weighted" in export("mine", "table.tex")
    assert "| craft-r25/resnet50/layer4/church | 12 | 100.0 | 100.0 | 0.90 |" in export(
        "mine", "table.md"
    )
    assert analyse_study(study).colours["Theirs"] == METHOD_COLOURS["craft"]
    assert (
        "Concepts of Ours were extracted by CRAFT (rank: 25) from resnet50 at layer4, "
        "on at most 120 photos a class."
    ) in export("mine", "methods.md")


@pytest.mark.slow
def test_the_scripts_follow_the_primary_condition_and_the_weights(
    create, command, analyze, tmp_path, script
):
    program, name = script
    conditions = ("--conditions", "abc", "craft", 'Zoë "2"\\=craft-r25', "--primary", 'zoë "2"\\')
    create(*conditions, *USUAL, "--rehearsal", "--task", "intruder")
    command("simulate", "mine", "--participants", 30, "--effect", "abc=-50")
    command("export", "mine", "--out", tmp_path, "--only", "answers.csv", name)
    assert_recomputed(output_of(program, name, cwd=tmp_path), analyze("mine"))


@pytest.mark.parametrize("effects", [{"a": 10, "b": 0}, {"a": 55, "b": 0}, {"a": -60, "b": 0}])
def test_a_planted_effect_has_the_size_that_was_asked_for(effects):
    rng, skills = Random(0), mean_skills(effects, worth_of_knowing=0.62)
    players = [SimulatedPlayer.draw(rng) for _ in range(3000)]
    pairs = [
        [player.skill_at(skills[name]) for name in "ab"]
        for player in players
        if not player.is_guesser
    ]
    assert all(0 <= skill <= 1 + 1e-12 for pair in pairs for skill in pair)
    assert 62 * sum(a - b for a, b in pairs) / len(pairs) == pytest.approx(effects["a"], abs=0.5)


def test_an_effect_that_cannot_be_planted_changes_nothing(create, command, signed_in):
    study = create(*USUAL, "--rehearsal")
    for effect, message in {
        "abc=70": "at most 61 points",
        "ice=5": "no condition 'ice'",
        "abc=nan": "a number of points",
        "abc=much": "a number of points",
        "abc": "Give CONDITION=POINTS",
    }.items():
        with pytest.raises(CommandError, match=message):
            command("simulate", "mine", "--participants", 5, "--effect", effect)
    assert (Study.objects.get().state, Trial.objects.count()) == ("draft", 0)
    researcher = signed_in("researcher", study)
    researcher.post("/studies/mine/do/rehearse/", {"condition": "craft", "points": -5})
    assert Study.objects.get().planted == ["CRAFT -5 points"]
    researcher.post("/studies/mine/do/copy/")
    assert Study.objects.get(slug="mine-rehearsal").planted == []


def test_the_design_file_in_the_manual_makes_a_study(imported, command, tmp_path):
    manual = (settings.ASSET_DIR / "docs" / "designs.md").read_text()
    (tmp_path / "design.toml").write_text(manual.partition("```toml")[2].partition("```")[0])
    assert "intruder, 24 questions" in command(
        "create_study", "mine", "--design", tmp_path / "design.toml"
    )


ITEM = '[[after]]\nname = "a"\ntext = "A?"\n'


def test_a_malformed_design_file_is_refused_in_one_sentence(imported, command, tmp_path):
    for content, message in {
        "questions = ": "is not TOML",
        "a = " + "[" * 5000: "is not TOML",
        "#" * 2**21: "exceeds the limit",
        "question = 40": "unknown field `question`",
        'questions = "many"': "Expected `int | null`, got `str` - at `questions`",
        "questions = 99999999999999999999999": "less than or equal to",
        'task = "rank"': "no task 'rank'",
        'title = "a\\u0000b"': "one line",
        'consent = ""': "cannot be blank",
        'consent_items = [""]': "consent items",
        'demographics = ["income"]': "demographics",
        f'{ITEM}type = "choice"\noptions = ["only"]': "'a' needs 2 to 30 options",
        f'{ITEM}type = "scale"\nmax = 100': "2 to 11 whole numbers",
        f'{ITEM}type = "number"\nmax = nan': "min and max within",
        f'{ITEM}type = "text"\nmin = 1': "has no min or max",
        f'{ITEM}type = "text"\n' * 2: "2 questions after the game are named a",
        f'{ITEM}type = "text"\n' * 7: "6 of them with free text",
    }.items():
        (tmp_path / "design.toml").write_text(content)
        with pytest.raises(CommandError, match=message) as refusal:
            command("create_study", "mine", "--design", tmp_path / "design.toml")
        assert "\n" not in str(refusal.value)
    assert not Study.objects.exists()


def test_options_override_a_design_file_and_the_browser_takes_one(
    imported, command, signed_in, tmp_path
):
    content = "\ufefftitle = 'Über'\r\nquestions = 4\r\npool = 8\r\nhide_score = true\r\n".encode()
    (tmp_path / "design.toml").write_bytes(content)
    command("create_study", "mine", "--design", tmp_path / "design.toml", "--pool", 12)
    researcher = signed_in("researcher")

    def upload(content):
        fields = {"name": "uploaded", "file": SimpleUploadedFile("d.toml", content)}
        return html.unescape(researcher.post("/new-study/from-file/", fields, follow=True).text)

    assert "d.toml is not plain UTF-8" in upload(content.decode().encode("utf-16"))
    assert "a pool of 8" in upload(content)
    designs = Study.objects.order_by("pk").values_list("title", "pool_size", "hides_score")
    assert list(designs) == [("Über", 12, True), ("Über", 8, True)]

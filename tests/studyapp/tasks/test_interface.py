"""A task with other rules goes through the whole app, which so knows none of matching's."""

import csv
import json

import pytest

from studyapp.models import Study
from studyapp.services.designing import draw_study
from studyapp.services.library import choose_concept_sets
from studyapp.services.publishing import publish_study
from studyapp.tasks.matching import Matching
from studyapp.tasks.registry import TASKS


class FiveGroups(Matching):
    name = "five-groups"
    templates, stylesheet = Matching().templates, Matching().stylesheet


class Unscored(FiveGroups):
    def score(self, response, right_position):
        return None


@pytest.fixture
def publish(imported, monkeypatch):
    def publish_with(task, **design):
        monkeypatch.setitem(TASKS, task.name, task)
        study = Study(slug="small", task_name=task.name, methods=["abc", "craft"], **design)
        study.questions_per_game, study.wanted_pool = 10, 20
        return publish_study(draw_study(study, choose_concept_sets()))

    return publish_with


def exported(command, folder, name):
    command("export", "small", "--out", folder, "--only", name)
    return list(csv.DictReader((folder / name).read_text().splitlines()))


def test_five_groups_are_drawn_dealt_audited_analysed_and_exported(publish, command, tmp_path):
    study = publish(FiveGroups(groups=5), is_rehearsal=True)
    design = json.loads(study.frozen_design.document)
    assert (design["task"], design["schema"]) == ("five-groups", 2)
    assert "scored under 1/5" in design["analysis_plan"]
    assert all(text in command("audit_study", "small") for text in ("26 different", "20.0%"))
    command("simulate", "small", "--participants", 20)
    answers = exported(command, tmp_path, "answers.csv")
    assert all(row[f"group_{row['right_group']}"] == row["concept"] for row in answers)
    report = json.loads(command("analyze", "small", "--json"))
    assert [row["position"] for row in report["by_position"]] == [1, 2, 3, 4, 5]
    assert "distractor_4_images" in exported(command, tmp_path, "questions.csv")[0]


def test_an_answer_may_have_no_score(publish, join, command, tmp_path):
    publish(Unscored(groups=5), practice=0)
    player = join().begin()
    assert player.page().count('name="group"') == 5
    for step in range(10):
        closing = player.post("answer", step=step, group=5, response_ms=900).text
    assert ("completion code" in closing, "points" in closing) == (True, False)
    answers = exported(command, tmp_path, "answers.csv")
    assert [(row["ticked"], row["score"]) for row in answers] == [("5", "")] * 10

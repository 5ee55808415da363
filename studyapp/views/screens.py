"""The screens of a game, each the inside of its page. They get tile names, but never an answer."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import SafeString
from django.utils.translation import trans_real
from jinja2 import Environment, FileSystemLoader, Template

from studyapp.design.dealing import Kind
from studyapp.design.recruiting import Exit
from studyapp.forms.play import AboutForm
from studyapp.models import Study
from studyapp.services.steps import Step, tiles_of

Screen = SafeString


class WayOut(NamedTuple):
    """How a player withdraws."""

    code: str | None  # None for someone who came back by their id alone
    url: str


def render(template: str, study: Study, context: Mapping[str, object]) -> SafeString:
    """In the study's language."""
    with translation.override(study.language):
        return render_to_string(template, {"study": study, **context})


def about(study: Study, game_url: str, form: AboutForm | None = None) -> Screen:
    context = {"game_url": game_url, "form": form or AboutForm(study)}
    return render("play/_about.html", study, context)


def instructions(study: Study, game_url: str, way_out: WayOut) -> Screen:
    return render("play/_instructions.html", study, {"game_url": game_url, "way_out": way_out})


def question(study: Study, game_url: str, steps: Sequence[Step]) -> Screen:
    """The first of `steps`, with the second's tiles to preload."""
    step, preload = steps[0], []
    if len(steps) > 1:
        examples, groups = tiles_of(study, steps[1])
        preload = sorted([*examples, *(tile for group in groups for tile in group)])
    asked_group = step.right_group if step.kind == Kind.CHECK else None
    context = {"preload": " ".join(preload), "asked_group": asked_group}
    return _of_the_task("question.jinja", study, game_url, step, context)


def feedback(study: Study, game_url: str, step: Step) -> Screen:
    """For an answered practice question only."""
    context = {"right_group": step.right_group, "response": step.response}
    return _of_the_task("feedback.jinja", study, game_url, step, context)


def finished(
    study: Study, points: float | None, exit: Exit | None, code: str, way_out: WayOut
) -> Screen:
    context = {
        "points": points,
        "percent": 100 * (points or 0) / study.questions_per_game,
        "exit": exit,
        "completion_code": code,
        "way_out": way_out,
    }
    return render("play/_finished.html", study, context)


def _of_the_task(
    name: str, study: Study, game_url: str, step: Step, context: Mapping[str, object]
) -> Screen:
    is_practice = step.kind == Kind.PRACTICE
    total = study.rules.practice_count if is_practice else study.questions_per_game
    examples, groups = tiles_of(study, step)
    html = _template(f"{study.task.templates}/{name}", study.language).render(
        task=study.task,
        game_url=game_url,
        step=step.step,
        is_practice=is_practice,
        number=step.number,
        total=total,
        is_last=step.number == total and step.kind != Kind.CHECK,
        examples=examples,
        groups=groups,
        **context,
    )
    return SafeString(html)


@cache
def _template(name: str, language: str) -> Template:
    """One is rendered for every answer, where Django's engine would double the server's work."""
    environment = Environment(
        loader=FileSystemLoader(settings.ASSET_DIR / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    catalogue = trans_real.translation(language)
    environment.globals["_"] = cache(catalogue.gettext)
    return environment.get_template(name)

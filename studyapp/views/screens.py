"""The screens of a game, each the inside of its page. They get tile names, but never an answer."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import SafeString
from django.utils.translation import trans_real
from jinja2 import Environment, FileSystemLoader, Template

from studyapp.design.dealing import Kind
from studyapp.design.recruiting import Exit
from studyapp.forms.play import AboutForm, Questionnaire, asks_confidence
from studyapp.models import Study
from studyapp.services.steps import Step, tiles_of, unordered_tiles

Screen = SafeString
PARTS_KEPT = 8192  # for each template and language: at most 6 MB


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


def after(study: Study, game_url: str, form: Questionnaire | None = None) -> Screen:
    context = {"game_url": game_url, "form": form or Questionnaire(study.items_on("after"))}
    return render("play/_after.html", study, context)


def instructions(study: Study, game_url: str, way_out: WayOut) -> Screen:
    return render("play/_instructions.html", study, {"game_url": game_url, "way_out": way_out})


def question(study: Study, game_url: str, steps: Sequence[Step]) -> Screen:
    """The first of `steps`, with the second's tiles to preload."""
    step = steps[0]
    context = {
        "preload": unordered_tiles(study, steps[1]).preload if len(steps) > 1 else "",
        "asked": study.task.right_response(step.right_group) if step.kind == Kind.CHECK else "",
        "asks_confidence": asks_confidence(study, step.kind),
    }
    return _of_the_task("question.jinja", study, game_url, step, context)


def feedback(study: Study, game_url: str, step: Step) -> Screen:
    """For an answered practice question only."""
    context = {"right_group": step.right_group, "response": step.response}
    return _of_the_task("feedback.jinja", study, game_url, step, context)


def finished(
    study: Study, points: float | None, exit: Exit | None, code: str, way_out: WayOut
) -> Screen:
    context = {
        "points": points if study.shows_score else None,
        "percent": 100 * (points or 0) / study.questions_per_game,
        "chance": study.task.scoring.chance_percent,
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
    task, (examples, groups, _) = study.task, tiles_of(study, step)
    html = _template(f"{task.templates}/{name}", study.language).render(
        task=task,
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
    environment.globals.clear()  # each rendering copies them
    environment.globals.update(_=cache(catalogue.gettext), part=lru_cache(PARTS_KEPT)(_render_part))
    return environment.get_template(name)


def _render_part(macro: Callable[..., str], *arguments: Hashable) -> str:
    """Many players meet the same part of a screen, so templates have it rendered once."""
    return macro(*arguments)

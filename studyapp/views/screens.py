"""What a player's screen may know. Templates get tile names, never a question or its answer."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import SafeString

from studyapp.forms.play import AboutForm
from studyapp.game.dealing import Kind
from studyapp.game.recruiting import Exit
from studyapp.game.scoring import GROUP_SIZE, GROUPS
from studyapp.models import Study, Withdrawal
from studyapp.services.steps import Step, tiles_of

Screen = dict[str, Any]
EXIT_OF_NOTICE = {
    "declined": "declined",
    "declined_after_starting": "declined",
    "too_young": "declined",
    "full": "full",
    "closed": "full",
    "too_late": "full",
}
TILE_PLACES = [f"{group}{tile}" for group in range(GROUPS) for tile in range(GROUP_SIZE)]


def page(template: str, study: Study, context: Screen, status: int = 200) -> HttpResponse:
    """In the study's language."""
    with translation.override(study.language):
        return HttpResponse(render_to_string(template, {"study": study, **context}), status=status)


def whole(study: Study, screen: Screen, status: int = 200) -> HttpResponse:
    return page("play/game.html", study, screen, status)


def fragment(study: Study, screen: Screen) -> HttpResponse:
    return (
        HttpResponse(screen["html"]) if "html" in screen else page(screen["screen"], study, screen)
    )


def notice(
    study: Study, reason: str, recruiter_id: str = "", status: int = 200, more: Screen | None = None
) -> HttpResponse:
    """Why there is no game, and the way back to the recruiter."""
    exit = study.exit(EXIT_OF_NOTICE.get(reason, ""), recruiter_id)
    return page("play/notice.html", study, {"reason": reason, "exit": exit, **(more or {})}, status)


def withdrawn(withdrawal: Withdrawal) -> HttpResponse:
    """Someone who had finished keeps their way to be paid."""
    context: Screen = {"withdrawal": withdrawal}
    if not withdrawal.has_finished:
        context["exit"] = withdrawal.study.exit("declined", withdrawal.recruiter_id)
    return page("play/withdrawn.html", withdrawal.study, context)


def consent(study: Study) -> Screen:
    version, text = study.current_consent()
    return {
        "version": version,
        "text": text,
        "minutes": max(1, round(study.rules.steps / 4.2)),
    }


def about(study: Study, base: str, form: AboutForm | None = None) -> Screen:
    return {
        "screen": "play/_about.html",
        "base": base,
        "form": form or AboutForm(study),
    }


def instructions(base: str, withdrawal_code: str | None) -> Screen:
    return {"screen": "play/_instructions.html", "base": base, "withdrawal_code": withdrawal_code}


def question(study: Study, base: str, steps: Sequence[Step]) -> Screen:
    """The first of `steps`, with the second's tiles to preload."""
    step, preload = steps[0], []
    if len(steps) > 1:
        example, groups = tiles_of(study, steps[1])
        preload = sorted([example, *groups[0], *groups[1], *groups[2]])
    asked_group = step.right_group if step.kind == Kind.CHECK else None
    frame = _frame("play/_playing.html", study.language, _place(study, step), asked_group)
    return _filled(frame, study, base, step, " ".join(preload))


def feedback(study: Study, base: str, step: Step) -> Screen:
    """For an answered practice question only."""
    place = _place(study, step)
    frame = _frame(
        "play/_feedback.html", study.language, place, None, step.right_group, step.ticked
    )
    return _filled(frame, study, base, step, "")


def finished(
    study: Study, points: float | None, exit: Exit | None, code: str, withdrawal_code: str | None
) -> Screen:
    return {
        "screen": "play/_finished.html",
        "points": points,
        "percent": 100 * (points or 0) / study.questions_per_game,
        "exit": exit,
        "completion_code": code,
        "withdrawal_code": withdrawal_code,
    }


class _Place(NamedTuple):
    step: int
    is_practice: bool
    number: int
    total: int


def _place(study: Study, step: Step) -> _Place:
    is_practice = step.kind == Kind.PRACTICE
    total = study.practice * len(study.methods) if is_practice else study.questions_per_game
    return _Place(step.step, is_practice, step.number, total)


@lru_cache(maxsize=2048)
def _frame(
    template: str,
    language: str,
    place: _Place,
    asked_group: int | None,
    right_group: int | None = None,
    ticked: str = "",
) -> str:
    """A question's markup, with a `%(name)s` for each thing that differs between players.

    Rendering the template for every answer would double the server's work.
    """
    context = {
        **place._asdict(),
        **{name: f"\0({name})s" for name in ("base", "example", "preload")},
        "groups": [
            [f"\0({group}{tile})s" for tile in range(GROUP_SIZE)] for group in range(GROUPS)
        ],
        "is_last": place.number == place.total and not asked_group,
        "asked_group": asked_group,
        "right_group": right_group,
        "ticked": list(map(int, ticked)),
    }
    with translation.override(language):
        return render_to_string(template, context).replace("%", "%%").replace("\0", "%")


def _filled(frame: str, study: Study, base: str, step: Step, preload: str) -> Screen:
    """All that goes in is a slug, a token or hexadecimal, and needs no escaping."""
    example, groups = tiles_of(study, step)
    tiles = dict(zip(TILE_PLACES, groups[0] + groups[1] + groups[2], strict=True))
    return {
        "html": SafeString(frame % {"base": base, "example": example, "preload": preload, **tiles})
    }

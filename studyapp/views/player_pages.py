"""The whole pages that players see."""

from collections.abc import Mapping

from django.http import HttpResponse

from studyapp.models import Study, Withdrawal
from studyapp.views.screens import Screen, WayOut, render

CONFIDENCES_A_MINUTE = 30
ITEMS_A_MINUTE = 5
EXIT_OF_NOTICE = {
    "declined": "declined",
    "declined_after_starting": "declined",
    "too_young": "declined",
    "full": "full",
    "closed": "full",
    "too_late": "full",
}


def page(
    template: str, study: Study, context: Mapping[str, object], status: int = 200
) -> HttpResponse:
    return HttpResponse(render(template, study, context), status=status)


def consent(study: Study, context: Mapping[str, object], status: int = 200) -> HttpResponse:
    return page("play/consent.html", study, {**consent_facts(study), **context}, status)


def consent_facts(study: Study) -> dict[str, object]:
    version, text = study.current_consent()
    steps = study.rules.steps
    minutes = steps / study.task.questions_a_minute + len(study.items) / ITEMS_A_MINUTE
    if study.asks_confidence:
        minutes += steps / CONFIDENCES_A_MINUTE
    return {"version": version, "text": text, "minutes": max(1, round(minutes))}


def game(
    study: Study, screen: Screen, masthead: Mapping[str, object], status: int = 200
) -> HttpResponse:
    return page("play/game.html", study, {"screen": screen, **masthead}, status)


def notice(
    study: Study,
    reason: str,
    recruiter_id: str = "",
    status: int = 200,
    way_out: WayOut | None = None,
) -> HttpResponse:
    """Why there is no game, and the way back to the recruiter."""
    exit = study.exit(EXIT_OF_NOTICE.get(reason, ""), recruiter_id)
    context = {"reason": reason, "exit": exit, "way_out": way_out}
    return page("play/notice.html", study, context, status)


def withdrawn(withdrawal: Withdrawal, status: int = 200) -> HttpResponse:
    """Someone who had finished keeps their way to be paid."""
    study = withdrawal.study
    recruiter_id = withdrawal.recruiter_id
    context = {
        "withdrawal": withdrawal,
        "exit": study.exit("declined", recruiter_id),
        "has_other_game": recruiter_id and study.players.filter(recruiter_id=recruiter_id).exists(),
    }
    return page("play/withdrawn.html", study, context, status)

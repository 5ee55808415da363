"""The players' pages for a study's members. All state is in the address, so nothing is stored."""

import secrets
from random import Random

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from studyapp.forms.play import parse_answer
from studyapp.game.dealing import Kind
from studyapp.game.recruiting import Exit
from studyapp.models import Study
from studyapp.services.playing import answer_of
from studyapp.services.steps import Step, deal_steps
from studyapp.views import screens
from studyapp.views.access import for_members

ABOUT, INSTRUCTIONS, FIRST_STEP = 0, 1, 2  # places
NO_CODE = "PREVIEW"


@csrf_exempt
@for_members
def consent(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        return redirect(_base(study, secrets.randbelow(10_000), ABOUT, 0))
    screen = {**screens.consent(study), **_bar(study, 0), "may_start": True}
    if "declined" in request.GET:
        return screens.page("play/notice.html", study, {**screen, "reason": "declined"})
    return screens.page("play/consent.html", study, screen)


@for_members
@require_safe
def game(request: HttpRequest, study: Study, turn: int, place: int, halves: int) -> HttpResponse:
    return screens.whole(study, _screen(study, turn, place, halves) | _bar(study, turn))


@csrf_exempt
@for_members
@require_POST
def act(
    request: HttpRequest, study: Study, turn: int, place: int, halves: int, action: str
) -> HttpResponse:
    if action != "answer":
        return redirect(_base(study, turn, place + 1, halves))
    try:
        step = _steps(study, turn)[place - FIRST_STEP]
        ticked, score = answer_of(parse_answer(request.POST).ticked, step)
    except (ValueError, IndexError) as error:
        return HttpResponse(str(error), content_type="text/plain", status=400)
    if step.kind == Kind.PRACTICE:
        base = _base(study, turn, place + 1, halves)
        return screens.fragment(study, screens.feedback(study, base, step._replace(ticked=ticked)))
    halves += round(2 * score) * (step.kind == Kind.SCORED)
    return screens.fragment(study, _screen(study, turn, place + 1, halves))


def _screen(study: Study, turn: int, place: int, halves: int) -> screens.Screen:
    if halves > 2 * study.questions_per_game:
        raise Http404
    base = _base(study, turn, place, halves)
    if place == ABOUT:
        return screens.about(study, base)
    if place == INSTRUCTIONS:
        return screens.instructions(base, NO_CODE)
    if steps := _steps(study, turn)[place - FIRST_STEP :]:
        return screens.question(study, base, steps)
    # Analysts can preview too, and the real exit would let them claim a payment.
    real_exit = study.exit("completed", NO_CODE)
    exit = Exit(url="#" if real_exit.url else "", code=NO_CODE) if real_exit else None
    return screens.finished(study, halves / 2, exit, NO_CODE, NO_CODE)


def _steps(study: Study, turn: int) -> list[Step]:
    return deal_steps(study, turn, Random(turn))


def _base(study: Study, turn: int, place: int, halves: int) -> str:
    return reverse("preview_game", args=[study.slug, turn, place, halves])


def _bar(study: Study, turn: int) -> screens.Screen:
    return {"preview_end": _base(study, turn, FIRST_STEP + study.rules.steps, 0)}

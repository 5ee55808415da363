"""The players' pages for a study's members. All state is in the address, so nothing is stored."""

import secrets
from dataclasses import dataclass, replace
from random import Random

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from studyapp.design.dealing import Kind
from studyapp.design.recruiting import Exit
from studyapp.forms.play import parse_answer
from studyapp.models import Study
from studyapp.services.steps import Step, deal_steps
from studyapp.views import player_pages, screens
from studyapp.views.access import for_members

ABOUT, INSTRUCTIONS, FIRST_STEP = 0, 1, 2  # places
NO_CODE = "PREVIEW"
NO_WAY_OUT = screens.WayOut(NO_CODE, url="")


@dataclass(frozen=True)
class Preview:
    study: Study
    turn: int  # decides the game, as a player's number would
    place: int = ABOUT
    hundredths: int = 0  # of a point, earned so far

    @property
    def url(self) -> str:
        return reverse(
            "preview_game", args=[self.study.slug, self.turn, self.place, self.hundredths]
        )

    @property
    def masthead(self) -> dict[str, str]:
        end = Preview(self.study, self.turn, FIRST_STEP + self.study.rules.steps)
        return {"preview_end": end.url}

    def onward(self, score: float = 0) -> Preview:
        return replace(self, place=self.place + 1, hundredths=self.hundredths + round(100 * score))

    def steps_left(self) -> list[Step]:
        return deal_steps(self.study, self.turn, Random(self.turn))[self.place - FIRST_STEP :]

    def screen(self) -> screens.Screen:
        study, points = self.study, self.hundredths / 100
        if points > study.questions_per_game:
            raise Http404
        if self.place == ABOUT:
            return screens.about(study, self.url)
        if self.place == INSTRUCTIONS:
            return screens.instructions(study, self.url, NO_WAY_OUT)
        if steps := self.steps_left():
            return screens.question(study, self.url, steps)
        if study.questions_after and self.place == FIRST_STEP + study.rules.steps:
            return screens.after(study, self.url)
        return screens.finished(
            study, points, stand_in_exit(study, "completed"), NO_CODE, NO_WAY_OUT
        )


def stand_in_exit(study: Study, outcome: str) -> Exit | None:
    """Analysts can preview too, and the real exit would let them claim a payment."""
    exit = study.exit(outcome, NO_CODE)
    return exit and Exit(url="#" if exit.url else "", code=NO_CODE)


@csrf_exempt
@for_members
def consent(request: HttpRequest, study: Study) -> HttpResponse:
    preview = Preview(study, turn=secrets.randbelow(10_000))
    if request.method == "POST":
        return redirect(preview.url)
    if "declined" in request.GET:
        context = {"reason": "declined", **preview.masthead}
        return player_pages.page("play/notice.html", study, context)
    return player_pages.consent(study, preview.masthead)


@for_members
@require_safe
def game(request: HttpRequest, study: Study, **position: int) -> HttpResponse:
    preview = Preview(study, **position)
    return player_pages.game(study, preview.screen(), preview.masthead)


@csrf_exempt
@for_members
@require_POST
def act(request: HttpRequest, study: Study, action: str, **position: int) -> HttpResponse:
    preview = Preview(study, **position)
    if action != "answer":
        return redirect(preview.onward().url)
    try:
        step = preview.steps_left()[0]
        response = parse_answer(study.task, request.POST).response
    except (ValueError, IndexError) as error:
        return HttpResponse(str(error), content_type="text/plain", status=400)
    if step.kind == Kind.PRACTICE:
        answered = step._replace(response=response)
        return HttpResponse(screens.feedback(study, preview.onward().url, answered))
    score = study.task.score(response, step.right_group) if step.kind == Kind.SCORED else None
    return HttpResponse(preview.onward(score or 0).screen())

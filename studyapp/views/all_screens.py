"""Every screen that a study's players can meet, on one page that prints: for an ethics board."""

import re
from collections.abc import Iterator, Mapping
from random import Random

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from studyapp.design.dealing import Kind
from studyapp.models import Participant, Study
from studyapp.services.steps import deal_steps
from studyapp.views import player_pages, screens
from studyapp.views.access import for_members
from studyapp.views.preview import NO_CODE, NO_WAY_OUT, stand_in_exit

NO_URL = "#"
SHARE_OF_POINTS = 0.75  # on the last page
ID_ATTRIBUTES = re.compile(r'(?<=\s)(id|for|aria-labelledby|aria-describedby)="([^"]+)"')
NOTICES = {
    "declined": "After declining",
    "too_young": "After giving an age under the minimum",
    "full": "When the study is full",
    "paused": "When it is paused",
    "closed": "When it is closed",
    "too_late": "On coming back to a game after the study has closed",
}
LINK_NOTICES = {
    "no_link": "On coming without a single-use link",
    "unknown_link": "When the link is mistyped or revoked",
    "used_link": "When it is used, and its game is deleted",
}
Titled = tuple[str, screens.Screen]


@for_members
@require_safe
def all_screens(request: HttpRequest, study: Study) -> HttpResponse:
    titled = [*_way_through(study), *_ways_out(study)]
    context = {
        "study": study,
        "screens": [(title, _with_own_ids(title, screen)) for title, screen in titled],
        "genders": Participant.Gender.labels,
    }
    return render(request, "research/all_screens.html", context)


def _way_through(study: Study) -> Iterator[Titled]:
    yield "Information and consent", _inside(study, "consent", player_pages.consent_facts(study))
    yield "Questions before the game", screens.about(study, NO_URL)
    yield "Instructions", screens.instructions(study, NO_URL, NO_WAY_OUT)
    first_of = {step.kind: step for step in reversed(deal_steps(study, 0, Random(0)))}
    if practice := first_of.get(Kind.PRACTICE):
        response = study.task.simulate(1, practice.right_group, 0, Random(0))
        answered = practice._replace(response=response)
        yield "A practice question", screens.question(study, NO_URL, [practice])
        yield "Feedback, in the practice only", screens.feedback(study, NO_URL, answered)
    question = screens.question(study, NO_URL, [first_of[Kind.SCORED]])
    yield f"One of the {study.questions_per_game} questions", question
    if check := first_of.get(Kind.CHECK):
        yield "An attention check", screens.question(study, NO_URL, [check])
    if study.questions_after:
        yield "Questions after the game", screens.after(study, NO_URL)
    points, exit = (
        round(SHARE_OF_POINTS * study.questions_per_game),
        stand_in_exit(study, "completed"),
    )
    yield "The last page", screens.finished(study, points, exit, NO_CODE, NO_WAY_OUT)


def _ways_out(study: Study) -> Iterator[Titled]:
    leaving = _inside(study, "leave", {"token": NO_CODE, "code": NO_CODE})
    yield "Stopping or withdrawing, from any screen", leaving
    yield "Withdrawing later, by the code", _inside(study, "withdraw", {})
    withdrawal = {"pk": True, "recruiter_id": study.id_parameter}
    context = {"withdrawal": withdrawal, "exit": stand_in_exit(study, "declined")}
    yield "After withdrawing", _inside(study, "withdrawn", context)
    notices = NOTICES | LINK_NOTICES if study.has_single_use_links else NOTICES
    for reason, title in notices.items():
        exit = stand_in_exit(study, player_pages.EXIT_OF_NOTICE.get(reason, ""))
        notice = {"reason": reason, "exit": exit, "way_out": NO_WAY_OUT}
        yield title, _inside(study, "notice", notice)


def _inside(study: Study, page: str, context: Mapping[str, object]) -> screens.Screen:
    return screens.render(f"play/{page}.html", study, {"frame": "play/_bare.html", **context})


def _with_own_ids(title: str, screen: screens.Screen) -> screens.Screen:
    """Each screen was made to be alone on its page."""
    prefix = re.sub(r"\W+", "-", title)

    def prefixed(attribute: re.Match[str]) -> str:
        ids = " ".join(f"{prefix}-{name}" for name in attribute[2].split())
        return f'{attribute[1]}="{ids}"'

    return SafeString(ID_ATTRIBUTES.sub(prefixed, screen))

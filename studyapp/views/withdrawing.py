"""Withdrawing, by the private link at any stage, or by the code."""

import logging

from django.http import HttpRequest, HttpResponse

from studyapp import tokens
from studyapp.models import Study
from studyapp.services import leaving
from studyapp.services.playing import PlayerState
from studyapp.views import player_pages
from studyapp.views.access import at_study_link
from studyapp.views.private_links import at_private_link, way_out_of

logger = logging.getLogger(__name__)


@at_private_link
def by_link(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    study, code = Study.objects.get(pk=state.study.pk), way_out_of(state, token).code
    if request.method != "POST" or code is None:
        return player_pages.page("play/leave.html", study, {"token": token, "code": code})
    return _withdraw(study, code)


@at_study_link
def by_code(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method != "POST":
        return player_pages.page("play/withdraw.html", study, {})
    return _withdraw(study, request.POST.get("code", ""))


def _withdraw(study: Study, code: str) -> HttpResponse:
    withdrawal = leaving.withdraw(study, tokens.withdrawal_hash(code))
    if withdrawal is None:
        context = {"unknown_code": code, "is_unknown": True}
        return player_pages.page("play/withdraw.html", study, context, 400)
    logger.info("%s: a player withdrew", study.slug)
    return player_pages.withdrawn(withdrawal)

"""Withdrawing, by the private link at any stage, or by the code."""

import logging

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from studyapp import tokens
from studyapp.models import Study
from studyapp.services import leaving
from studyapp.services.playing import PlayerState
from studyapp.views import screens
from studyapp.views.access import at_study_link
from studyapp.views.private_links import at_private_link

logger = logging.getLogger(__name__)


@at_private_link
def by_link(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    code = tokens.withdrawal_code(token) if state.is_owner else None
    if request.method != "POST":
        study = Study.objects.get(pk=state.study.pk)
        return screens.page("play/leave.html", study, {"token": token, "withdrawal_code": code})
    if code is None:
        return redirect("leave", token)
    withdrawal = leaving.withdraw(
        Study.objects.get(pk=state.study.pk), tokens.withdrawal_hash(code)
    )
    if withdrawal is None:
        raise Http404
    logger.info("%s: a player withdrew", state.study.slug)
    return screens.withdrawn(withdrawal)


@at_study_link
def by_code(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method != "POST":
        return screens.page("play/withdraw.html", study, {})
    code = request.POST.get("code", "")
    if withdrawal := leaving.withdraw(study, tokens.withdrawal_hash(code)):
        logger.info("%s: a player withdrew", study.slug)
        return screens.withdrawn(withdrawal)
    return screens.page(
        "play/withdraw.html", study, {"unknown_code": code, "is_unknown": True}, 400
    )

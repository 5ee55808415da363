"""The way into a study: consenting or declining."""

import logging
import secrets
from contextlib import suppress
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from studyapp.design.recruiting import PROLIFIC_TOKEN
from studyapp.forms.play import ConsentForm
from studyapp.models import Study
from studyapp.services import admission, prolific
from studyapp.services.admission import Arrival
from studyapp.views import arrivals, player_pages
from studyapp.views.access import at_study_link

logger = logging.getLogger(__name__)


@at_study_link
def consent(request: HttpRequest, study: Study) -> HttpResponse:
    if study.is_rehearsal:
        return player_pages.notice(study, "rehearsal", status=403)
    games = arrivals.remembered_games(request, study)
    if games and study.id_parameter:
        return redirect("game", games[0].token)
    try:
        arrival = arrivals.arrival_of(request, study)
    except arrivals.RefusedLinkError as refused:
        return player_pages.notice(study, refused.reason, status=refused.status)
    if request.method != "POST" and arrival.is_signed and PROLIFIC_TOKEN in request.GET:
        return redirect(f"{request.path}?{_query_of(study, arrival)}")

    version, _ = study.current_consent()
    is_returning = admission.earlier_game(study, arrival) is not None
    form = ConsentForm(request.POST)
    has_changed = was_signed_out = lacks_items = False
    if form.is_valid():
        entry = form.cleaned_data["entry"]
        token = admission.private_token(study, entry, arrival.recruiter_id)
        # What the page showed must still hold, unless this very form has been sent before.
        has_changed = form.cleaned_data["version"] != version
        was_signed_out = form.is_meant_as_test() and not arrival.is_test
        has_other_game = form.cleaned_data["is_first_game"] and bool(games)
        is_stale = has_changed or was_signed_out or has_other_game
        lacks_items = not form.agrees_to_every_item(study)
        if not (is_stale or lacks_items) or is_returning or admission.has_started(study, token):
            return _start(request, study, arrival, entry, version)
    reason = None if is_returning else admission.refusal(study, arrival)
    if reason and not games:
        return player_pages.notice(study, reason, arrival.recruiter_id)
    context = {
        "entry": secrets.token_urlsafe(16),
        "games": games,
        "is_returning": is_returning,
        "may_start": not reason,
        "is_test": arrivals.is_researcher_of(request, study),
        "has_changed": has_changed,
        "was_signed_out": was_signed_out,
        "lacks_items": lacks_items,
        "declined_url": f"{reverse('declined', args=[study.slug])}?{_query_of(study, arrival)}",
    }
    return player_pages.consent(study, context, 400 if request.method == "POST" else 200)


@at_study_link
def declined(request: HttpRequest, study: Study) -> HttpResponse:
    """It says that nothing is stored only where that is so."""
    recruiter_id = arrivals.recruiter_id_of(request, study)
    entry = request.POST.get("entry", "")[: ConsentForm.ENTRY_LENGTH]
    token = admission.private_token(study, entry, recruiter_id)
    if entry and admission.has_started(study, token):
        return redirect("leave", token)
    if "too_young" in request.GET:
        return player_pages.notice(study, "too_young", recruiter_id)
    if games := arrivals.remembered_games(request, study):
        return redirect("leave", games[0].token)
    if _id_has_a_game(request, study):
        return player_pages.notice(study, "declined_after_starting", recruiter_id)
    if request.method != "POST":
        return player_pages.notice(study, "declined", recruiter_id)
    is_invited = not study.has_single_use_links or admission.has_unused_link(study, recruiter_id)
    if is_invited and not (study.is_rehearsal or arrivals.is_researcher_of(request, study)):
        admission.count_decline(study, entry)
    return redirect(request.get_full_path())


def _start(
    request: HttpRequest, study: Study, arrival: Arrival, entry: str, version: int
) -> HttpResponse:
    try:
        token = admission.start_player(study, arrival, entry, version)
    except admission.NoPlaceError as error:
        return player_pages.notice(study, str(error), arrival.recruiter_id)
    except admission.RushError:
        logger.warning("%s: a start was refused by CONCEPTMATCH_STARTS_PER_MINUTE", study.slug)
        refused = player_pages.notice(study, "rush", status=429)
        refused.headers["Retry-After"] = "30"
        return refused
    response = redirect("game", token)
    if not arrival.is_test:
        arrivals.remember_game(request, response, study, token)
    return response


def _id_has_a_game(request: HttpRequest, study: Study) -> bool:
    with suppress(arrivals.RefusedLinkError):
        if recruiter_id := arrivals.arrival_of(request, study).recruiter_id:
            return (
                study.players.filter(recruiter_id=recruiter_id).exists()
                or study.withdrawals.filter(recruiter_id=recruiter_id).exists()
            )
    return False


def _query_of(study: Study, arrival: Arrival) -> str:
    query = {}
    if arrival.recruiter_id:
        query[study.id_parameter] = arrival.recruiter_id
    if arrival.is_signed:
        query[prolific.VOUCHER_PARAMETER] = prolific.voucher_for(study, arrival.recruiter_id)
    return urlencode(query)

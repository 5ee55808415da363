"""Who is at a study's link: the id in it, Prolific's signature, and this browser's games."""

import logging
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from studyapp import tokens
from studyapp.design.recruiting import PROLIFIC_TOKEN, is_id
from studyapp.models import LinkState, Participant, Study
from studyapp.services import prolific
from studyapp.services.admission import Arrival
from studyapp.services.members import may_run
from studyapp.views.access import absolute, account_of

logger = logging.getLogger(__name__)
RESUME_COOKIE = "resume"
RESUME_SECONDS = 30 * 24 * 3600
GAMES_REMEMBERED = 5


class RefusedLinkError(Exception):
    """A link that starts no game. `reason` names its notice."""

    def __init__(self, reason: str, status: int) -> None:
        self.reason, self.status = reason, status


@dataclass(frozen=True)
class RememberedGame:
    token: str
    player: Participant


def recruiter_id_of(request: HttpRequest, study: Study) -> str:
    """The last one: a service may append its id to a link that has a placeholder already."""
    given = [
        value.strip()
        for name, values in request.GET.lists()
        for value in values
        if study.id_parameter and name.lower() == study.id_parameter.lower()
    ]
    return next(filter(is_id, reversed(given)), "")


def arrival_of(request: HttpRequest, study: Study) -> Arrival:
    recruiter_id = recruiter_id_of(request, study)
    if study.service.is_external and not recruiter_id:
        raise RefusedLinkError("no_id", 400)
    if study.has_single_use_links and recruiter_id:
        links = study.single_use_links.exclude(state=LinkState.REVOKED)
        if not links.filter(code=recruiter_id).exists():
            raise RefusedLinkError("unknown_link", 404)
    is_signed = study.recruiter == "prolific" and _is_signed(request, study, recruiter_id)
    if study.requires_signed_links and not is_signed:
        raise RefusedLinkError("unsigned", 403)
    is_test = is_researcher_of(request, study) and "counts" not in request.POST
    return Arrival(recruiter_id, is_signed, is_test)


def is_researcher_of(request: HttpRequest, study: Study) -> bool:
    return request.user.is_authenticated and may_run(account_of(request), study)


def remembered_games(request: HttpRequest, study: Study) -> list[RememberedGame]:
    """The newest first. On a shared computer, a game counts only with the id that it came with."""
    by_hash = {tokens.hash_of(token): token for token in _remembered_tokens(request)}
    players = study.players.filter(
        token_hash__in=by_hash, recruiter_id=recruiter_id_of(request, study)
    )
    return [
        RememberedGame(by_hash[player.token_hash], player) for player in players.order_by("-pk")
    ]


def remember_game(request: HttpRequest, response: HttpResponse, study: Study, token: str) -> None:
    earlier = [other for other in _remembered_tokens(request) if other != token]
    response.set_cookie(
        RESUME_COOKIE,
        ".".join([token, *earlier][:GAMES_REMEMBERED]),
        max_age=RESUME_SECONDS,
        path=reverse("consent", args=[study.slug]),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _remembered_tokens(request: HttpRequest) -> list[str]:
    remembered = request.COOKIES.get(RESUME_COOKIE, "").split(".")
    return [token for token in remembered if token.isalnum()][:GAMES_REMEMBERED]


def _is_signed(request: HttpRequest, study: Study, recruiter_id: str) -> bool:
    if prolific.vouches_for(request.GET.get(prolific.VOUCHER_PARAMETER, ""), study, recruiter_id):
        return True
    token = request.GET.get(PROLIFIC_TOKEN)
    if token is None:
        return False
    link = absolute(request, reverse("consent", args=[study.slug]))
    try:
        if prolific.is_signed_for(token, link, study.id_parameter, recruiter_id):
            return True
    except prolific.KeysUnavailableError as error:
        logger.error("%s: %s", study.slug, error)
        if study.requires_signed_links:
            raise RefusedLinkError("unchecked", 503) from error
        return False  # the same link without its token would be let in
    raise RefusedLinkError("unsigned", 403)

"""Pages for when something is wrong. They work without the database, in the study's language."""

import re
from contextlib import suppress

from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from studyapp.languages import available_languages
from studyapp.models import Participant, Study
from studyapp.tokens import hash_of

PLAYERS_PATH = re.compile(r"/(?P<kind>[sp])/(?P<key>[^/]*)")  # a study's link, or a private one
REMEMBERED_SECONDS = 24 * 3600


def remember_language(request: HttpRequest, language: str) -> None:
    """For the day that the database is lost, or the player has been deleted."""
    if path := PLAYERS_PATH.match(request.path):
        cache.set(hash_of(path[0]), language, REMEMBERED_SECONDS)


def problem(
    request: HttpRequest, title: str | Promise, text: str | Promise, status: int, detail: str = ""
) -> HttpResponse:
    path = PLAYERS_PATH.match(request.path)
    language = _players_language(request, path, may_query=status < 500) if path else "en"
    context = {"title": title, "text": text, "detail": detail, "is_for_player": bool(path)}
    with translation.override(language):
        response = HttpResponse(render_to_string("problem.html", context), status=status)
    response.headers["Cache-Control"] = "no-store"
    if status == 503:
        response.headers["Retry-After"] = "5"
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = _(
        "It was malformed or too large, or it came to an address that this server does not know. "
        "If you run the server, check CONCEPTMATCH_URL."
    )
    return problem(request, _("This request cannot be answered"), text, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = (
        "Analysts read results and exports. Researchers also import concepts and run studies. "
        "Administrators also manage people."
    )
    return problem(request, "Your role does not allow this", text, 403)


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = "Go back, reload the page and try again. Signing in needs cookies."
    return problem(request, "This form has expired", text, 403)


def locked_out(request: HttpRequest, *_details: object) -> HttpResponse:
    text = (
        "This name is locked here for 15 minutes. A browser that has signed in to it before still "
        "can, and a new-password link from an administrator ends the lock at once."
    )
    return problem(request, "Too many wrong passwords", text, 429)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = _(
        "Check that the link was copied whole. If it leads to a study, that study may not be "
        "open yet, or not shared with you."
    )
    return problem(request, _("There is nothing at this address"), text, 404)


def wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    text = _("This address belongs to a button. Go back to the page that you came from.")
    response = problem(request, _("There is nothing at this address"), text, 405)
    response.headers["Allow"] = allowed
    return response


def too_large(request: HttpRequest, limit: int) -> HttpResponse:
    size = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 2**10} kB"
    text = _("Nothing was saved. The limit here is:")
    return problem(request, _("That is too large"), text, 413, detail=size)


def server_error(request: HttpRequest) -> HttpResponse:
    text = _("Every answer that was acknowledged is saved. Please reload this page in a moment.")
    return problem(request, _("Something went wrong on the server"), text, 500)


def cannot_save(request: HttpRequest) -> HttpResponse:
    text = _(
        "Your last step was not saved, but everything before it was. Please keep this page open, "
        "and reload it in a moment."
    )
    return problem(request, _("The server cannot save just now"), text, 503)


def _players_language(request: HttpRequest, path: re.Match[str], may_query: bool) -> str:
    """The study's if that can be known, or else the browser's."""
    language: str | None = cache.get(hash_of(path[0]))
    if may_query:
        with suppress(DatabaseError, ValueError):
            language = _stored_language(path["kind"], path["key"]) or language
    language = language or translation.get_language_from_request(request)
    return language if language in available_languages() else "en"


def _stored_language(kind: str, key: str) -> str | None:
    if kind == "s":
        studies = Study.objects.filter(slug=key, published_at__isnull=False)
        return studies.values_list("language", flat=True).first()
    players = Participant.objects.filter(Q(token_hash=hash_of(key)) | Q(reentry_hash=hash_of(key)))
    return players.values_list("study__language", flat=True).first()

"""The game, from the questions about the player to the last page."""

import logging
from functools import wraps
from urllib.parse import urlencode

from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from studyapp.design.dealing import Kind
from studyapp.forms.play import AboutForm, Questionnaire, asks_confidence, parse_answer
from studyapp.middleware.error_pages import remember_language, too_large
from studyapp.middleware.sizes import takes_uploads
from studyapp.models import Participant, Stage, Study
from studyapp.services import leaving, playing
from studyapp.services.playing import PlayerState
from studyapp.services.steps import Step
from studyapp.views import player_pages, screens
from studyapp.views.access import View, for_players
from studyapp.views.private_links import PlayerView, at_private_link, stored_player, way_out_of

logger = logging.getLogger(__name__)
ANSWERED_BEFORE = "Answered-Before"  # a header, for an answer that came too late to be taken


def _in_game(view: PlayerView) -> View:
    @wraps(view)
    def unless_too_late(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
        if not state.is_too_late:
            return view(request, state, token)
        player, status = stored_player(state), 409 if request.method == "POST" else 200
        way_out = way_out_of(state, token)
        return player_pages.notice(player.study, "too_late", player.recruiter_id, status, way_out)

    return at_private_link(unless_too_late)


@_in_game
@require_safe
def game(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    remember_language(request, state.study.language)
    return _whole_page(state, token, _current_screen(state, token))


@takes_uploads(settings.QUESTIONNAIRE_BYTES)
@for_players
def about(request: HttpRequest, token: str) -> HttpResponseBase:
    try:
        return _about(request, token)
    except Http404:
        # The first of two taps has turned away someone too young, whose link is now unknown.
        study = Study.objects.filter(slug=request.POST.get("study", "")).first()
        if study and AboutForm(study, request.POST).is_too_young():
            return _too_young(study, recruiter_id="")
        raise


@_in_game
def _about(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    if request.method != "POST" or state.stage != Stage.ABOUT:
        return redirect("game", token)
    if not state.study.questions_before and len(request.body) > settings.PUBLIC_REQUEST_BYTES:
        return too_large(request, settings.PUBLIC_REQUEST_BYTES)
    form = AboutForm(state.study, request.POST)
    if form.is_too_young():
        player = stored_player(state)
        leaving.turn_away_too_young(player)
        return _too_young(player.study, player.recruiter_id)
    if not form.is_valid():
        return _whole_page(state, token, screens.about(state.study, _game_url(token), form), 400)
    playing.advance(state, Stage.ABOUT, Stage.INSTRUCTIONS, form.profile())
    return redirect("game", token)


@_in_game
def begin(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    if request.method == "POST":
        device = request.POST.get("device")
        fields = {"device": device} if device in Participant.Device.values else {}
        playing.advance(state, Stage.INSTRUCTIONS, Stage.PLAYING, fields)
    return redirect("game", token)


@_in_game
@require_POST
def answer(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    """Commit an answer, and only then reply with the screen that replaces the question."""
    try:
        given = parse_answer(state.study.task, request.POST)
    except ValueError as error:
        return _refusal(str(error), 400)
    steps = playing.steps_from(state, given.step)
    if steps and asks_confidence(state.study, steps[0].kind) != (given.confidence is not None):
        return _refusal("confidence is from 1 to 5 where it is asked, and absent elsewhere.", 400)
    try:
        if not steps:
            raise playing.OutOfTurnError
        is_new = playing.record_answer(state, steps[0], given)
    except playing.OutOfTurnError:
        return _refusal("That is not the current question.", 409)
    stands = is_new or playing.is_stored(state, given)
    if steps[0].kind == Kind.PRACTICE and stands:
        answered = steps[0]._replace(response=given.response)
        screen = screens.feedback(state.study, _game_url(token), answered)
    else:
        screen = _current_screen(state, token, steps[1:] if is_new else None)
    if is_new and state.stage != Stage.PLAYING and not state.is_test:
        transaction.on_commit(lambda: logger.info("%s: a player finished", state.study.slug))
    reply = HttpResponse(screen)
    if not stands:
        reply.headers[ANSWERED_BEFORE] = "true"
    return reply


@takes_uploads(settings.QUESTIONNAIRE_BYTES)
@_in_game
def after(request: HttpRequest, state: PlayerState, token: str) -> HttpResponse:
    if request.method == "POST" and state.stage == Stage.AFTER:
        form = Questionnaire(state.study.items_on("after"), request.POST)
        if not form.is_valid():
            return _whole_page(
                state, token, screens.after(state.study, _game_url(token), form), 400
            )
        replies = stored_player(state).replies | form.replies()
        playing.advance(state, Stage.AFTER, Stage.FINISHED, {"replies": replies})
    return redirect("game", token)


def _refusal(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain", status=status)


def _current_screen(
    state: PlayerState, token: str, steps: list[Step] | None = None
) -> screens.Screen:
    if state.stage == Stage.PLAYING:
        steps = steps or playing.steps_from(state, state.next_step)
        return screens.question(state.study, _game_url(token), steps)
    if state.stage == Stage.ABOUT:
        return screens.about(state.study, _game_url(token))
    if state.stage == Stage.AFTER:
        return screens.after(state.study, _game_url(token))
    way_out = way_out_of(state, token)
    if state.stage == Stage.INSTRUCTIONS:
        return screens.instructions(state.study, _game_url(token), way_out)
    player = stored_player(state)
    points = playing.points_of(state) if state.is_owner else None
    return screens.finished(player.study, points, player.exit, player.code_shown, way_out)


def _whole_page(
    state: PlayerState, token: str, screen: screens.Screen, status: int = 200
) -> HttpResponse:
    masthead = {"token": token, "is_test": state.is_test}
    return player_pages.game(state.study, screen, masthead, status)


def _too_young(study: Study, recruiter_id: str) -> HttpResponse:
    query = {"too_young": "1"}
    if recruiter_id:
        query[study.id_parameter] = recruiter_id
    return redirect(f"{reverse('declined', args=[study.slug])}?{urlencode(query)}")


def _game_url(token: str) -> str:
    return f"/p/{token}/"  # as `reverse` would give it, which is slow for every answer

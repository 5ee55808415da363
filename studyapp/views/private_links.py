"""A private link is a player's only credential, so a game works without cookies."""

from collections.abc import Callable
from functools import wraps

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from studyapp import tokens
from studyapp.models import Participant
from studyapp.services import leaving, playing
from studyapp.services.playing import PlayerState
from studyapp.views import player_pages
from studyapp.views.access import View, for_players
from studyapp.views.screens import WayOut

PlayerView = Callable[[HttpRequest, PlayerState, str], HttpResponse]


def at_private_link(view: PlayerView) -> View:
    """Turns the token into its player. After a withdrawal, the link still says so."""

    @wraps(view)
    def with_player(request: HttpRequest, token: str) -> HttpResponse:
        if state := playing.find_player(token):
            return view(request, state, token)
        if withdrawal := leaving.find_withdrawal(token):
            return player_pages.withdrawn(withdrawal, status=404)
        raise Http404

    return for_players(with_player)


def way_out_of(state: PlayerState, token: str) -> WayOut:
    code = tokens.withdrawal_code(token) if state.is_owner else None
    return WayOut(code, reverse("leave", args=[token]))


def stored_player(state: PlayerState) -> Participant:
    """With its study as it is now."""
    return get_object_or_404(Participant.objects.select_related("study"), pk=state.player_id)

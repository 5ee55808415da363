"""A private link is a player's only credential, so a game works without cookies."""

from collections.abc import Callable
from functools import wraps

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from studyapp.models import Participant
from studyapp.services import leaving, playing
from studyapp.services.playing import PlayerState
from studyapp.views import screens
from studyapp.views.access import View, for_players

PlayerView = Callable[[HttpRequest, PlayerState, str], HttpResponse]


def at_private_link(view: PlayerView) -> View:
    """Turns the token into its player. After a withdrawal, the link still says so."""

    @wraps(view)
    def with_player(request: HttpRequest, token: str) -> HttpResponse:
        if state := playing.find_player(token):
            return view(request, state, token)
        if withdrawal := leaving.find_withdrawal(token):
            response = screens.withdrawn(withdrawal)
            response.status_code = 404  # as for any link without a game, so that the page reloads
            return response
        raise Http404

    return for_players(with_player)


def stored_player(state: PlayerState) -> Participant:
    """With its study as it is now."""
    return get_object_or_404(Participant.objects.select_related("study"), pk=state.player_id)

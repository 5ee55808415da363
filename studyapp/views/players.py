"""A study's players one by one, with their recruiter ids. For its researchers only."""

from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from studyapp.exports import jobs
from studyapp.models import Participant, Study
from studyapp.services import leaving
from studyapp.services.monitoring import player_rows
from studyapp.views.access import account_of, for_study_researchers
from studyapp.views.files import make_download

PAGE = 100


@for_study_researchers
def players(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        _change(request, study)
        return redirect("players", study.slug)
    page = Paginator(study.players.order_by("-number"), PAGE).get_page(request.GET.get("page"))
    context = {
        "study": study,
        "page": page,
        "rows": player_rows(study, list(page)),
        "test_games": study.participants.filter(number=None).order_by("-pk"),
        "withdrawals": study.withdrawals.exclude(recruiter_id="", completion_code=""),
    }
    return render(request, "research/players.html", context)


@for_study_researchers
@require_safe
def payments(request: HttpRequest, study: Study) -> HttpResponseBase:
    return make_download(study, "payments.csv", partial(jobs.payment_list, study))


def _change(request: HttpRequest, study: Study) -> None:
    """Each button sends the number or key of its row under a name of its own."""
    account = account_of(request)
    if number := _pressed(request, "number"):
        _delete(request, study, study.players.filter(number=number).first())
    elif key := _pressed(request, "delete_test"):
        _delete(request, study, study.participants.filter(pk=key, number=None).first())
    elif key := _pressed(request, "mark_as_test"):
        leaving.mark_as_test(study, key, account)
        messages.success(request, "That game is now a test game, and counts nowhere.")
    elif key := _pressed(request, "forget_id"):
        leaving.forget_recruiter_id(study, key, account)
        messages.success(request, "That id is deleted.")


def _delete(request: HttpRequest, study: Study, player: Participant | None) -> None:
    if player is None:
        messages.warning(request, "That game is no longer in this list, so nothing was deleted.")
        return
    leaving.withdraw(study, player.withdrawal_hash, account_of(request))
    messages.success(request, "That player’s data is deleted.")


def _pressed(request: HttpRequest, name: str) -> int | None:
    value = request.POST.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else None

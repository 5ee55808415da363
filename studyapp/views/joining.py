"""Invitations and new-password links: showing, revoking and using them."""

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from studyapp.errors import StudyError
from studyapp.forms.accounts import JoinForm
from studyapp.middleware.error_pages import problem
from studyapp.models import Study
from studyapp.runtime.known_browsers import remember_browser
from studyapp.services import invitations
from studyapp.views.access import absolute, account_of, private


@login_not_required
@private
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find_invitation(token)
    if invitation is None:
        text = (
            f"It works once, within {invitations.LINK_DAYS} days, unless it is revoked. "
            "Ask whoever sent it for a new one."
        )
        return problem(request, "This link has expired", text, 404)
    may_use_account = request.user.is_authenticated and not invitation.account
    if may_use_account and request.method == "POST" and "username" not in request.POST:
        invitations.accept_signed_in(invitation, account_of(request))
        return redirect("studies")
    form = JoinForm(invitation.account, request.POST or None)
    if form.is_valid():
        username, password = form.cleaned_data["username"], form.cleaned_data["password"]
        try:
            account = invitations.accept(invitation, username, password)
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            login(request, account, "django.contrib.auth.backends.ModelBackend")
            response = redirect("studies")
            remember_browser(response, account.username)
            return response
    context = {"form": form, "invitation": invitation, "may_use_account": may_use_account}
    return render(request, "research/join.html", context)


def link_of(request: HttpRequest, token: str) -> str:
    return absolute(request, reverse("join", args=[token]))


def revoke_chosen(request: HttpRequest, study: Study | None) -> None:
    for invitation in invitations.open_invitations(study):
        if str(invitation.pk) == request.POST["revoke"]:
            invitations.revoke(invitation, account_of(request))
            messages.success(request, "That link is revoked.")
            return
    messages.warning(request, "That link had been used, or had lapsed. Check who has joined.")

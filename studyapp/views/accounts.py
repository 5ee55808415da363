"""Signing in, changing a password, and the administrators' list of people."""

import threading
from typing import Any

from django.contrib import messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from studyapp.forms.accounts import AccountForm, InviteForm, PasswordForm, SignInForm
from studyapp.middleware.error_pages import problem
from studyapp.models import Account, Role
from studyapp.runtime.known_browsers import browser_id, remember_browser
from studyapp.services.accounts import change_account
from studyapp.services.invitations import invite, open_invitations
from studyapp.views.access import account_of, for_administrators, telling_problems
from studyapp.views.joining import link_of, revoke_chosen


class SignIn(LoginView):
    template_name = "research/login.html"
    form_class = SignInForm
    # Checking a password is slow. Guesses must take no thread from the players, and no turn from
    # a name's owner.
    _strangers_turns = threading.BoundedSemaphore(2)
    _known_browsers_turns = threading.BoundedSemaphore(2)

    def post(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        is_known = browser_id(request, request.POST.get("username", "").strip())
        turns = self._known_browsers_turns if is_known else self._strangers_turns
        if not turns.acquire(blocking=False):
            title, text = "Many are signing in at once", "Please try again in a moment."
            return problem(request, title, text, 503)
        try:
            return super().post(request, *args, **options)
        finally:
            turns.release()

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        remember_browser(response, form.get_user().get_username())
        return response


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "research/password.html"
    form_class = PasswordForm
    success_url = reverse_lazy("studies")
    success_message = "Your password is changed."


@for_administrators
def people(request: HttpRequest) -> HttpResponse:
    account, token = account_of(request), None
    chosen, inviting = AccountForm(request.POST), InviteForm(request.POST)
    person = chosen.cleaned_data["account"] if chosen.is_valid() else None
    if "revoke" in request.POST:
        revoke_chosen(request, study=None)
        return redirect("people")
    if person and "reset" in request.POST:
        with telling_problems(request):
            token = invite(account, account=person)
    elif person:
        with telling_problems(request):
            _change(request, person, chosen.cleaned_data["role"])
        is_out = person == account and not (person.is_administrator and person.is_active)
        return redirect("studies" if is_out else "people")
    elif inviting.is_valid():
        token = invite(account, inviting.cleaned_data["role"])
    context = {
        "people": Account.objects.order_by("username"),
        "roles": Role.choices,
        "invitations": open_invitations(study=None),
        "form": InviteForm(),
        "link": link_of(request, token) if token else None,
        "link_for": person,
    }
    return render(request, "research/people.html", context)


def _change(request: HttpRequest, person: Account, role: str) -> None:
    """Each button changes its one thing: the rest of its row may be out of date."""
    if "enable" in request.POST or "disable" in request.POST:
        change_account(person, person.role, is_active="enable" in request.POST)
    else:
        change_account(person, role or person.role, person.is_active)
    messages.success(request, f"Changed the account {person}.")

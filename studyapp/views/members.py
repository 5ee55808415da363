"""A study's members, and its open invitations."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from studyapp.forms.accounts import AccountForm, MemberInviteForm
from studyapp.models import Account, Study
from studyapp.services.invitations import invite, open_invitations
from studyapp.services.members import add_member, may_run, remove_member
from studyapp.views.access import account_of, for_study_researchers, telling_problems
from studyapp.views.joining import link_of, revoke_chosen


@for_study_researchers
def members(request: HttpRequest, study: Study) -> HttpResponse:
    account, link = account_of(request), None
    chosen, inviting = AccountForm(request.POST), MemberInviteForm(request.POST)
    if "revoke" in request.POST:
        revoke_chosen(request, study)
        return redirect("members", study.slug)
    if chosen.is_valid():
        with telling_problems(request):
            _add_or_remove(request, study, chosen.cleaned_data["account"])
        return redirect("members", study.slug) if may_run(account, study) else redirect("studies")
    if inviting.is_valid():
        link = link_of(request, invite(account, inviting.cleaned_data["role"], study))
    others = Account.objects.filter(is_active=True).exclude(studies=study)
    context = {
        "study": study,
        "members": study.members.order_by("username"),
        "analysts": list(study.analysts.all()),
        "others": others.order_by("username"),
        "invitations": open_invitations(study),
        "form": MemberInviteForm(),
        "link": link,
    }
    return render(request, "research/members.html", context)


def _add_or_remove(request: HttpRequest, study: Study, member: Account) -> None:
    if "remove" not in request.POST:
        add_member(study, member, account_of(request))
        return
    had_invitations = bool(open_invitations(study))
    remove_member(study, member, account_of(request))
    if had_invitations and not open_invitations(study):
        messages.warning(request, f"The open invitations are revoked, as {member} may hold one.")

"""The list of studies, and running one."""

import io

import segno
from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from studyapp.forms.design import RehearsalForm
from studyapp.forms.recruiting import NewLinksForm
from studyapp.models import ConceptSet, State, Study
from studyapp.runtime.background import run_in_background
from studyapp.services import studies as service
from studyapp.services.designing import copy_study, delete_study
from studyapp.services.launching import launch_checks
from studyapp.services.leaving import purge_recruiter_ids
from studyapp.services.members import visible_to
from studyapp.services.monitoring import progress_of
from studyapp.services.publishing import publish_study
from studyapp.services.simulation import planted_points, simulate_players
from studyapp.services.single_use_links import count_links
from studyapp.views.access import (
    MemberRequest,
    absolute,
    account_of,
    for_members,
    for_study_researchers,
    private,
    telling_problems,
)

SIMULATED_PLAYERS = 216


@private
@require_safe
def studies(request: HttpRequest) -> HttpResponse:
    visible = visible_to(account_of(request)).defer("consent_text", "debrief_text")
    finished = Count("participants__finished_at", filter=Q(participants__number__isnull=False))
    context = {
        "studies": visible.annotate(finished=finished).order_by("-pk"),
        "has_concepts": ConceptSet.library.exists(),
    }
    return render(request, "research/studies.html", context)


@for_members
@require_safe
def overview(request: MemberRequest, study: Study) -> HttpResponse:
    is_usual = study.id_parameter == study.service.id_parameter
    query = study.service.entry_query if is_usual else ""
    context = {
        "study": study,
        "progress": progress_of(study),
        "link": _link(request, study) + query,
        "is_local": not settings.PUBLIC_URL,
        "events": study.events.order_by("-pk")[:50],
        "rehearsal_form": RehearsalForm(study),
    }
    if study.has_single_use_links:
        context |= {"link_counts": count_links(study), "links_form": NewLinksForm()}
    if request.may_run and not study.is_rehearsal and study.state != State.CLOSED:
        checks = launch_checks(study, request.get_host(), request.is_secure())
        to_do = sum(not check.is_met for check in checks)
        context |= {"launch_checks": checks, "launch_to_do": to_do}
    return render(request, "research/overview.html", context)


@for_members
@require_safe
def live(request: HttpRequest, study: Study) -> HttpResponse:
    return render(request, "research/_live.html", {"study": study, "progress": progress_of(study)})


@for_members
@require_safe
def qr_code(request: HttpRequest, study: Study) -> HttpResponse:
    picture = io.BytesIO()
    segno.make_qr(_link(request, study), error="m").save(picture, "svg", scale=8, light="white")
    return HttpResponse(picture.getvalue(), content_type="image/svg+xml")


@for_study_researchers
@require_POST
def act(request: HttpRequest, study: Study, action: str) -> HttpResponse:
    account = account_of(request)
    # What cannot be undone holds only for the study as the page showed it.
    is_stale = request.POST.get("version", study.version_tag) != study.version_tag
    if is_stale and action in ("publish", "delete") and study.state == State.DRAFT:
        text = "Nothing was done: the study has changed since you opened that page. Look again."
        messages.error(request, text)
        return redirect("audit" if action == "publish" else "study", study.slug)
    with telling_problems(request):
        if action in service.MOVES:
            messages.success(request, service.move(study, action, account))
        elif action == "publish":
            run_in_background(publish_study, study, account)
            messages.success(request, "The study is published, and its design is frozen.")
        elif action == "copy":
            study = run_in_background(copy_study, study, account, study.is_rehearsal)
            messages.success(request, "This is the copy. Set up its recruiting and members anew.")
        elif action == "rehearse":
            effects = planted_points(study, RehearsalForm(study, request.POST).effects())
            if not study.is_rehearsal:
                study = run_in_background(copy_study, study, account, True)
            run_in_background(simulate_players, study, SIMULATED_PLAYERS, 0, account, effects)
            return redirect("results", study.slug)
        elif action == "purge":
            purge_recruiter_ids(study, account)
            messages.success(request, "The recruiter ids are deleted.")
        elif action == "delete":
            run_in_background(delete_study, study)
            messages.success(request, f"Deleted {study.slug}.")
            return redirect("studies")
        else:
            raise Http404
    return redirect("players" if action == "purge" else "study", study.slug)


def _link(request: HttpRequest, study: Study) -> str:
    return absolute(request, reverse("consent", args=[study.slug]))

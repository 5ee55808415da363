"""Making, downloading and revoking single-use links. For a study's researchers only."""

import csv

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from studyapp.design.recruiting import SERVICES, SINGLE_USE
from studyapp.forms.recruiting import NewLinksForm
from studyapp.models import Study
from studyapp.services.single_use_links import MAX_AT_ONCE, make_links, revoke_unused_links
from studyapp.views.access import absolute, account_of, for_study_researchers, telling_problems


@for_study_researchers
@require_POST
def change(request: HttpRequest, study: Study) -> HttpResponse:
    form = NewLinksForm(request.POST)
    if "revoke" in request.POST:
        count = revoke_unused_links(study, account_of(request))
        messages.success(request, f"Revoked the unused links: {count}.")
    elif form.is_valid():
        with telling_problems(request):
            numbers = make_links(study, form.cleaned_data["count"], account_of(request))
            messages.success(request, f"The list now has links {numbers[0]} to {numbers[-1]}.")
    else:
        messages.error(request, f"Ask for 1 to {MAX_AT_ONCE:,} links at a time.")
    return redirect("study", study.slug)


@for_study_researchers
@require_safe
def download(request: HttpRequest, study: Study) -> HttpResponse:
    address = absolute(request, reverse("consent", args=[study.slug]))
    parameter = SERVICES[SINGLE_USE].id_parameter
    response = HttpResponse(
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{study.slug}-links.csv"'},
    )
    links = study.single_use_links.order_by("pk").values_list("code", "state")
    table = csv.writer(response)
    table.writerow(("number", "link", "state", "recruiter_id"))
    for number, (code, state) in enumerate(links, start=1):
        table.writerow((number, f"{address}?{parameter}={code}", state, code))
    return response

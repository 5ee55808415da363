"""Designing a study, auditing it, and setting up its recruiting."""

from copy import copy

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from studyapp.design.design_file import as_toml, read_design
from studyapp.errors import StudyError
from studyapp.forms.design import AmendmentForm, DesignFileForm, DesignForm
from studyapp.forms.recruiting import RecruitingForm
from studyapp.importers.archives import MAX_ARCHIVE_BYTES
from studyapp.middleware.sizes import takes_uploads
from studyapp.models import ConceptSet, State, Study
from studyapp.runtime.background import run_in_background
from studyapp.services import publishing
from studyapp.services.auditing import audit_study
from studyapp.services.design_files import choose_bundles, create_study, design_of
from studyapp.services.designing import draw_study, save_without_drawing
from studyapp.services.frozen_designs import frozen_design
from studyapp.services.library import latest
from studyapp.services.replicating import import_study
from studyapp.services.studies import amend_consent, set_recruiting
from studyapp.views.access import (
    MemberRequest,
    account_of,
    for_members,
    for_researchers,
    for_study_researchers,
)
from studyapp.views.files import on_disk


@for_researchers
def new(request: HttpRequest) -> HttpResponse:
    return _design(request, None)


@takes_uploads(MAX_ARCHIVE_BYTES)
@for_researchers
def from_file(request: HttpRequest) -> HttpResponse:
    form = DesignFileForm(request.POST or None, request.FILES or None)
    form.fields["file"].widget.attrs["data-max-bytes"] = MAX_ARCHIVE_BYTES
    if form.is_valid():
        slug, account = form.cleaned_data["name"], account_of(request)
        try:
            with on_disk([form.cleaned_data["file"]]) as names:
                [(path, name)] = names.items()
                if name.lower().endswith(".zip"):
                    study = run_in_background(import_study, path, name, slug, by=account)
                else:
                    design = run_in_background(read_design, path, name)
                    study = run_in_background(create_study, slug, design, by=account)
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Made a draft with a pool of {study.pool_size} questions.")
            return redirect("study", study.slug)
    return render(request, "research/from_file.html", {"form": form})


@for_members
def edit(request: MemberRequest, study: Study) -> HttpResponse:
    if request.method == "POST" and not request.may_run:
        raise PermissionDenied
    if study.state == State.DRAFT and request.may_run:
        return _design(request, study)
    if "slug" in request.POST:
        return _offer_as_new_study(request, study)
    version, text = study.current_consent()
    form = AmendmentForm(request.POST or None, initial={"text": text})
    if form.is_valid():
        try:
            amend_consent(study, **form.cleaned_data, by=account_of(request))
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"New players now see version {version + 1}.")
            return redirect("design", study.slug)
    context = {"study": study, "form": form, "version": version, "text": text}
    if study.published_at:
        context["plan"] = frozen_design(study)["analysis_plan"]
    return render(request, "research/frozen.html", context)


def _offer_as_new_study(request: HttpRequest, published: Study) -> HttpResponse:
    """For a design form that was opened before its study was published."""
    data = request.POST.copy()
    data.pop("shown", None)
    form = DesignForm(_library(), data, instance=Study())
    form.add_error(
        None,
        f"Nothing was saved: {published.slug} has been published since you opened this page, and "
        "so is frozen. Your changes are kept below. Give them another short name to make a draft.",
    )
    return _design_page(request, None, form)


def _design(request: HttpRequest, study: Study | None) -> HttpResponse:
    # The form writes into its instance, valid or not, and the page's links need the stored one.
    instance = copy(study) if study else Study()
    form = DesignForm(_library(), request.POST or None, instance=instance)
    if form.is_valid():
        try:
            saved = _save(request, form)
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            return redirect("study", saved.slug)
    return _design_page(request, study, form)


def _save(request: HttpRequest, form: DesignForm) -> Study:
    if form.instance.copied_from and not form.changes_the_questions():
        saved = save_without_drawing(form.instance, account_of(request))
        messages.success(request, f"Saved, with the questions of {saved.copied_from}.")
        return saved
    form.instance.conditions, chosen = choose_bundles(form.choice_of_bundles())
    saved = run_in_background(draw_study, form.instance, chosen, account_of(request))
    messages.success(request, f"Drew a pool of {saved.pool_size} questions.")
    return saved


def _design_page(request: HttpRequest, study: Study | None, form: DesignForm) -> HttpResponse:
    origins = ConceptSet.library.values_list("method", "model", "layer", named=True).distinct()
    context = {"study": study, "form": form, "origins": list(origins[:2])}
    return render(request, "research/design.html", context)


def _library() -> list[ConceptSet]:
    return latest(ConceptSet.library.defer("provenance", "importances"))


@for_members
@require_safe
def audit(request: HttpRequest, study: Study) -> HttpResponse:
    if study.state == State.DRAFT:
        findings, conditions = run_in_background(audit_study, study), study.methods
    else:
        findings, conditions = (
            frozen_design(study)["audit"],
            sorted(study.methods),
        )  # as its keys are
    context = {"study": study, "audit": findings, "conditions": conditions}
    return render(request, "research/audit.html", context)


@for_study_researchers
def recruiting(request: HttpRequest, study: Study) -> HttpResponse:
    form = RecruitingForm(study, request.POST or None)
    if form.is_valid():
        try:
            set_recruiting(study, form.recruiting, account_of(request))
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Recruiting is set up.")
            return redirect("study", study.slug)
    return render(request, "research/recruiting.html", {"study": study, "form": form})


@for_members
@require_safe
def preregistration(request: HttpRequest, study: Study) -> HttpResponse:
    if study.state == State.DRAFT:
        raise Http404
    return _attachment(
        study, "preregistration.md", "text/markdown", publishing.preregistration(study)
    )


@for_members
@require_safe
def design_file(request: HttpRequest, study: Study) -> HttpResponse:
    return _attachment(study, "design.toml", "application/toml", as_toml(design_of(study)))


def _attachment(study: Study, name: str, kind: str, text: str) -> HttpResponse:
    return HttpResponse(
        text,
        content_type=f"{kind}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{study.slug}-{name}"'},
    )

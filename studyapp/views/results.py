"""Results, exports and the planner. Their work runs in the background process."""

from functools import partial

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from studyapp.analysis.assumptions import DEFAULTS, MAX_FILE_BYTES
from studyapp.errors import StudyError
from studyapp.exports import jobs
from studyapp.exports.names import ARCHIVE, FILES, GROUPS
from studyapp.forms.analysis import PlannerForm, StudyFilterForm, UploadForm
from studyapp.middleware.sizes import takes_uploads
from studyapp.models import State, Study
from studyapp.runtime.background import run_in_background
from studyapp.views.access import for_members, private
from studyapp.views.files import make_download, on_disk


@for_members
@require_safe
def results(request: HttpRequest, study: Study) -> HttpResponse:
    classes = study.questions.values_list("class_name", flat=True).distinct()
    models = study.questions.values_list("model", flat=True).distinct()
    are_compared = any(condition.model for condition in study.conditions)
    form = StudyFilterForm(list(classes), [] if are_compared else list(models), request.GET)
    context = {"study": study, "form": form, "exports": GROUPS, "archive": ARCHIVE}
    context["has_results"] = study.players.filter(finished_at__isnull=False).exists()
    if context["has_results"] and form.is_valid():
        try:
            context["report"] = run_in_background(jobs.study_report, study, form.filters())
        except StudyError as error:
            form.add_error(None, str(error))
    return render(request, "research/results.html", context)


@for_members
@require_safe
def download(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    if study.state == State.DRAFT or name not in (*FILES, ARCHIVE):
        raise Http404
    return make_download(study, name, partial(jobs.export, study, name))


@takes_uploads(MAX_FILE_BYTES)
@private
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    form.fields["table"].widget.attrs["data-max-bytes"] = MAX_FILE_BYTES
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        try:
            with on_disk([form.cleaned_data["table"]]) as names:
                [(path, name)] = names.items()
                context["file_name"] = name
                context["report"] = run_in_background(
                    jobs.file_report, path, name, form.options(), form.filters()
                )
        except StudyError as error:
            form.add_error(None, str(error))
    return render(request, "research/analyse.html", context)


@private
@require_safe
def planner(request: HttpRequest) -> HttpResponse:
    form = PlannerForm(DEFAULTS | request.GET.dict())
    context: dict[str, object] = {"form": form, "source": request.GET.get("source")}
    if form.is_valid():
        context["advice"] = run_in_background(jobs.planner_answer, form.assumed)
    return render(request, "research/planner.html", context)

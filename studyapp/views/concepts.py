"""The library of imported concepts, which all researchers share."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from extraction.shared.measures import MEASURES
from extraction.shared.method_names import spelled
from studyapp.errors import StudyError
from studyapp.forms.concepts import CurationForm
from studyapp.importers.archives import MAX_ARCHIVE_BYTES
from studyapp.middleware.sizes import takes_uploads
from studyapp.models import Concept, ConceptSet, Curation
from studyapp.runtime.background import run_in_background
from studyapp.services import library as service
from studyapp.services.curation import curate
from studyapp.services.importing import import_concepts
from studyapp.views.access import account_of, for_researchers, telling_problems
from studyapp.views.files import on_disk


@dataclass(frozen=True)
class SheetRow:
    concept: Concept
    tiles: list[str]
    log: list[Curation]
    importances: dict[str, dict[str, float]]  # by the measure's name

    @property
    def first_importance(self) -> float:
        estimates = list(self.importances.values())
        return estimates[0]["mean"] if estimates else 0


@takes_uploads(MAX_ARCHIVE_BYTES)
@for_researchers
def library(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with telling_problems(request):
            _import_uploads(request)
        return redirect("concepts")
    concept_sets = ConceptSet.library.defer("provenance", "importances").annotate(
        count=Count("concepts"), left_out=Count("concepts", filter=Q(concepts__is_left_out=True))
    )
    current = set(service.latest(concept_sets))
    rows = [
        (concept_set, concept_set in current) for concept_set in sorted(concept_sets, key=_order)
    ]
    return render(request, "research/concepts.html", {"rows": rows, "max_bytes": MAX_ARCHIVE_BYTES})


@for_researchers
def sheet(request: HttpRequest, key: int) -> HttpResponse:
    concept_set = get_object_or_404(ConceptSet.library, pk=key)
    if "remove" in request.POST:
        with telling_problems(request):
            service.remove_import(concept_set)
            messages.success(request, f"Removed {concept_set}.")
        return redirect("concepts")
    if "make_current" in request.POST:
        for note in service.make_current(concept_set):
            messages.warning(request, note)
        return redirect("sheet", key)
    if request.method == "POST":
        with telling_problems(request):
            _curate(request, concept_set)
        return redirect("sheet", key)
    context = {
        "set": concept_set,
        "rows": _sheet_rows(concept_set),
        "is_current": service.current_namesake(concept_set) == concept_set,
    }
    return render(request, "research/sheet.html", context)


def _import_uploads(request: HttpRequest) -> None:
    with on_disk(request.FILES.getlist("archives")) as names:
        if not names:
            raise StudyError("Choose a zip file.")
        imported_sets, notes = run_in_background(import_concepts, list(names), names=names)
    new = sum(imported.is_new for imported in imported_sets)
    methods = sorted({spelled(imported.concept_set.method) for imported in imported_sets})
    counts = f"New sets of concepts: {new}. Already here: {len(imported_sets) - new}."
    messages.success(request, f"{counts} Methods: {', '.join(methods)}.")
    for note in notes:
        messages.warning(request, note)


def _order(concept_set: ConceptSet) -> tuple[str, str, str]:
    return concept_set.class_name.casefold(), concept_set.model, concept_set.method


def _curate(request: HttpRequest, concept_set: ConceptSet) -> None:
    form = CurationForm(request.POST)
    if not form.is_valid() or form.cleaned_data["concept"].concept_set != concept_set:
        raise StudyError("Choose one of these concepts, with a reason of up to 500 characters.")
    curate(**form.cleaned_data, by=account_of(request).username)
    messages.success(request, "Logged. It holds for questions that are drawn from now on.")


def _sheet_rows(concept_set: ConceptSet) -> list[SheetRow]:
    """The most important first."""
    tiles = service.tiles_by_concept([concept_set], square=False)
    logs = defaultdict(list)
    for curation in Curation.objects.filter(concept__concept_set=concept_set).order_by("pk"):
        logs[curation.concept_id].append(curation)
    rows = []
    for concept in concept_set.concepts.order_by("pk"):
        importances = {}
        for measure, estimates in concept_set.importances.items():
            if concept.name in estimates:
                name = MEASURES[measure].name if measure in MEASURES else measure
                importances[name] = estimates[concept.name]
        files = [tile.file for tile in tiles[concept.pk]]
        rows.append(SheetRow(concept, files, logs[concept.pk], importances))
    return sorted(rows, key=attrgetter("first_importance"), reverse=True)

"""The library of imported concepts, which all researchers share."""

from collections import defaultdict

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from studyapp.archives import MAX_ARCHIVE_BYTES
from studyapp.errors import StudyError
from studyapp.forms.concepts import CurationForm
from studyapp.middleware.sizes import takes_uploads
from studyapp.models import ConceptSet, Curation
from studyapp.runtime.background import run_in_background
from studyapp.services.curation import curate
from studyapp.services.importing import import_concepts
from studyapp.services.library import (
    current_namesake,
    latest,
    make_current,
    remove_import,
    tiles_by_concept,
)
from studyapp.views.access import account_of, for_researchers, telling_problems
from studyapp.views.files import on_disk

MEASURES = {"visual-tcav": "Visual-TCAV", "sobol": "Sobol index", "weight": "Weight"}


@takes_uploads(MAX_ARCHIVE_BYTES)
@for_researchers
def library(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with telling_problems(request), on_disk(request.FILES.getlist("archives")) as names:
            if not names:
                raise StudyError("Choose a zip file.")
            imported, notes = run_in_background(import_concepts, list(names), names=names)
            new = sum(one.is_new for one in imported)
            methods = ", ".join(sorted({one.concept_set.method.upper() for one in imported}))
            counts = f"New sets of concepts: {new}. Already here: {len(imported) - new}."
            messages.success(request, f"{counts} Methods: {methods}.")
            for note in notes:
                messages.warning(request, note)
        return redirect("concepts")
    found = ConceptSet.objects.defer("provenance", "importances").annotate(
        count=Count("concepts"), left_out=Count("concepts", filter=Q(concepts__is_left_out=True))
    )
    current = set(latest(found))
    ordered = sorted(found, key=lambda one: (one.class_name.casefold(), one.model, one.method))
    context = {"rows": [(one, one in current) for one in ordered], "max_bytes": MAX_ARCHIVE_BYTES}
    return render(request, "research/concepts.html", context)


@for_researchers
def sheet(request: HttpRequest, key: int) -> HttpResponse:
    concept_set = get_object_or_404(ConceptSet, pk=key)
    if "remove" in request.POST:
        with telling_problems(request):
            remove_import(concept_set)
            messages.success(request, f"Removed {concept_set}.")
        return redirect("concepts")
    if "make_current" in request.POST:
        for note in make_current(concept_set):
            messages.warning(request, note)
        return redirect("sheet", key)
    if request.method == "POST":
        with telling_problems(request):
            form = CurationForm(request.POST)
            if not form.is_valid() or form.cleaned_data["concept"].concept_set != concept_set:
                raise StudyError(
                    "Choose one of these concepts, with a reason of up to 500 characters."
                )
            curate(**form.cleaned_data, by=account_of(request).username)
            messages.success(request, "Logged. It holds for questions that are drawn from now on.")
        return redirect("sheet", key)
    tiles, log = tiles_by_concept([concept_set], square=False), defaultdict(list)
    for one in Curation.objects.filter(concept__concept_set=concept_set).order_by("pk"):
        log[one.concept_id].append(one)
    first: dict[str, dict[str, float]] = next(iter(concept_set.importances.values()), {})
    concepts = sorted(
        concept_set.concepts.order_by("pk"), key=lambda one: -first.get(one.name, {}).get("mean", 0)
    )
    rows = [
        {
            "concept": concept,
            "tiles": [tile.file for tile in tiles[concept.pk]],
            "log": log[concept.pk],
            "importances": {
                MEASURES.get(measure, measure): values[concept.name]
                for measure, values in concept_set.importances.items()
                if concept.name in values
            },
        }
        for concept in concepts
    ]
    is_current = current_namesake(concept_set) == concept_set
    context = {"set": concept_set, "rows": rows, "is_current": is_current}
    return render(request, "research/sheet.html", context)

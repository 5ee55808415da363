"""Filtering a report, uploading a table of answers, and the power planner."""

from collections.abc import Collection
from typing import Any

from django import forms

from studyapp.analysis.assumptions import (
    DEFAULTS,
    DF_NAMES,
    LABELS,
    Assumptions,
    FileOptions,
    Filters,
)
from studyapp.errors import StudyError
from studyapp.forms.base import Plain
from studyapp.tasks.registry import MATCHING, TASKS

TASK_OF_LABEL = {task.label: task for task in [*MATCHING.values(), *TASKS.values()]}
RENAMED = (
    "participant",
    "method",
    "score",
    "class",
    "concept",
    "question",
    "expert",
    "response_ms",
)


class FilterForm(Plain, forms.Form):
    expertise = forms.ChoiceField(
        label="Players",
        required=False,
        choices=[("", "Everyone"), ("experts", "Experts"), ("non_experts", "Non-experts")],
    )

    def filters(self) -> Filters:
        chosen = self.cleaned_data
        return Filters(chosen["expertise"], chosen["class"], chosen["model"])


class StudyFilterForm(FilterForm):
    def __init__(self, classes: Collection[str], models: Collection[str], *args: Any) -> None:
        super().__init__(*args)
        for name, values in (("class", classes), ("model", models)):
            choices = [("", "All"), *((value, value) for value in sorted(values))]
            self.fields[name] = forms.ChoiceField(required=False, choices=choices)
        if not models:
            self.fields["model"].widget = forms.HiddenInput()


class UploadForm(FilterForm):
    table = forms.FileField(label="CSV or XLSX file")
    task = forms.ChoiceField(
        required=False,
        choices=[
            ("", "As the file says"),
            *((label, label.capitalize()) for label in TASK_OF_LABEL),
        ],
        help_text="It sets the chance level. A file that is no export counts as three groups.",
    )
    primary = forms.CharField(
        label="Primary condition",
        required=False,
        max_length=200,
        help_text="Empty: all pairs are tested.",
    )
    below_chance = forms.BooleanField(
        label="Exclude players who score under chance", required=False, initial=True
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name in ("class", "model"):
            self.fields[name] = forms.CharField(
                label=f"Only this {name}", required=False, max_length=200
            )
        for name in RENAMED:
            self.fields[f"column_{name}"] = forms.CharField(
                label=name, required=False, max_length=200
            )
        self.order_fields(["table", "task", "primary", "expertise", "class", "model"])

    def usual_fields(self) -> list[forms.BoundField]:
        return [field for field in self if not field.name.startswith("column_")]

    def column_fields(self) -> list[forms.BoundField]:
        return [self[f"column_{name}"] for name in RENAMED]

    def options(self) -> FileOptions:
        data = self.cleaned_data
        columns = {name: data[f"column_{name}"] for name in RENAMED if data[f"column_{name}"]}
        return FileOptions(
            columns, TASK_OF_LABEL.get(data["task"]), data["primary"], data["below_chance"]
        )


class PlannerForm(Plain, forms.Form):
    """Once it is valid, `assumed` holds what it says."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name, default in DEFAULTS.items():
            kind = forms.IntegerField if isinstance(default, int) else forms.FloatField
            self.fields[name] = kind(label=LABELS[name])
        for name in DF_NAMES.values():  # from a pilot's results page
            self.fields[name] = forms.FloatField(
                required=False, min_value=1, max_value=10**9, widget=forms.HiddenInput
            )

    def clean(self) -> None:
        if not self.errors:
            try:
                self.assumed = Assumptions.from_figures(self.cleaned_data)
            except StudyError as error:
                raise forms.ValidationError(str(error)) from error

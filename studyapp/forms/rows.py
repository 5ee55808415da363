"""Lists within a form: a study's conditions, and its own questions.

Their fields are the form's own, so that `Editing` guards them like any other.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django import forms

from studyapp.design.conditions import MAX_NAME, Condition, Origin
from studyapp.design.questionnaire import MAX_LINE, Item
from studyapp.forms.base import LineList

SPARE_ROWS = 5
Values = Mapping[str, Any]  # of one row, by the short names of its fields


class Row(NamedTuple):
    summary: str  # empty in a spare row
    fields: list[forms.BoundField]

    @property
    def is_open(self) -> bool:
        return any(field.errors for field in self.fields)


class Rows:
    """The first of a row's fields tells whether it is in use."""

    def __init__(
        self,
        form: forms.BaseForm,
        prefix: str,
        make_fields: Callable[[], dict[str, forms.Field]],
        stored: Sequence[Values],
        most: int,
    ) -> None:
        self._form, self._prefix, self._names = form, prefix, list(make_fields())
        sent = [row for row in range(most) if form.data.get(self._name(row, self._names[0]))]
        used = max(len(stored), max(sent, default=-1) + 1)
        self._rows = range(min(used + SPARE_ROWS, most))
        self.field_names = [self._name(row, name) for row in self._rows for name in self._names]
        for row in self._rows:
            for name, field in make_fields().items():
                field.required = False
                form.fields[self._name(row, name)] = field
                if row < len(stored):
                    form.initial[self._name(row, name)] = stored[row][name]

    def shown(self) -> list[Row]:
        rows = []
        for row in self._rows:
            fields = [self._form[self._name(row, name)] for name in self._names]
            value = fields[0].value() or ""
            label_of = dict(getattr(fields[0].field, "choices", ()))
            rows.append(Row(value and label_of.get(value, value), fields))
        return rows

    def cleaned(self) -> dict[str, Values]:
        """The rows in use, each under the name of its first field."""
        data = self._form.cleaned_data
        return {
            first: {name: data[self._name(row, name)] for name in self._names}
            for row in self._rows
            if data[first := self._name(row, self._names[0])]
        }

    def _name(self, row: int, name: str) -> str:
        return f"{self._prefix}{row + 1}_{name}"


def condition_fields(origins: Collection[Origin]) -> dict[str, forms.Field]:
    labels = {}
    for origin in sorted(origins):
        label = Condition("", *origin).bundles
        labels[json.dumps(origin)] = label if origin.layer else f"{label}, on any model"
    return {
        "bundles": forms.ChoiceField(label="Bundles", choices=[("", "None"), *labels.items()]),
        "name": forms.CharField(
            label="Name in the results",
            max_length=MAX_NAME,
            help_text="Empty: that of its bundles.",
        ),
    }


def condition_values(condition: Condition) -> Values:
    return {"bundles": json.dumps(condition.origin), "name": condition.name}


def condition_from(values: Values) -> Condition:
    origin = json.loads(values["bundles"])
    return Condition(values["name"] or Condition("", *origin).bundles, *origin)


def item_fields() -> dict[str, forms.Field]:
    types = {"choice": "A choice", "scale": "A scale", "number": "A number", "text": "Free text"}
    return {
        "text": forms.CharField(
            label="Question", max_length=MAX_LINE, help_text="Empty it to remove the question."
        ),
        "name": forms.CharField(
            label="Name of its column", max_length=40, help_text="Such as colour_vision."
        ),
        "type": forms.ChoiceField(label="Reply", choices=list(types.items()), initial="choice"),
        "options": LineList(
            label="Options, one a line", help_text="For a scale: the words at its two ends, if any."
        ),
        "min": forms.FloatField(label="Lowest", help_text="Of a number, or of a scale (1)."),
        "max": forms.FloatField(label="Highest", help_text="Of a number, or of a scale (5)."),
        "required": forms.BooleanField(label="Players must reply"),
    }


def item_values(item: Item) -> Values:
    values = {name: getattr(item, name) for name in item.__struct_fields__}
    return values | {"options": "\n".join(item.options)}


def item_from(values: Values, number: int) -> Item:
    """Raises ValueError."""
    limits = {
        name: int(limit) if limit.is_integer() else limit
        for name in ("min", "max")
        if (limit := values[name]) is not None
    }
    usual = {"name": values["name"] or f"question_{number}", "type": values["type"] or "choice"}
    return Item(**{**values, **limits, **usual})

"""What a player sends."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from studyapp.design.dealing import Kind
from studyapp.design.questionnaire import CONFIDENCE_LEVELS, LARGEST_NUMBER, MAX_REPLY, Item, Reply
from studyapp.forms.base import Lines, Plain
from studyapp.models import Participant, Study
from studyapp.models.studies import DEMOGRAPHICS
from studyapp.services.playing import Answer
from studyapp.tasks.interface import Task

NOT_SAID = _("Prefer not to say")
MAX_STEP = 10_000
MAX_RESPONSE_MS = 2**31 - 1
NUMBER = re.compile(r"[0-9]{1,10}")


class ConsentForm(forms.Form):
    ENTRY_LENGTH = 22

    # Drawn when the page is shown, so that sending the form twice starts one game.
    entry = forms.RegexField(rf"^[A-Za-z0-9_-]{{{ENTRY_LENGTH}}}\Z")
    # What the page took for granted.
    version = forms.IntegerField()
    is_first_game = forms.BooleanField(required=False)
    is_test = forms.BooleanField(required=False)
    counts = forms.BooleanField(required=False)  # although a researcher is signed in

    def is_meant_as_test(self) -> bool:
        return bool(self.cleaned_data["is_test"] and not self.cleaned_data["counts"])

    def agrees_to_every_item(self, study: Study) -> bool:
        return all(f"item_{place}" in self.data for place in range(len(study.consent_items)))


class Questionnaire(Plain, forms.Form):
    """A study's own questions."""

    def __init__(self, items: Mapping[str, Item], *args: Any) -> None:
        super().__init__(*args)
        self._items = items
        self.fields |= {column: _field_of(item) for column, item in items.items()}

    def rows(self) -> list[tuple[forms.BoundField, Item | None]]:
        return [(field, self._items.get(field.name)) for field in self]

    def replies(self) -> dict[str, Reply]:
        replies = {column: self.cleaned_data[column] for column in self._items}
        return {column: reply for column, reply in replies.items() if reply not in (None, "")}


class AboutForm(Questionnaire):
    is_expert = forms.TypedChoiceField(
        label=_("Are you an expert in machine learning?"),
        choices=[("yes", _("Yes")), ("no", _("No")), ("unsaid", NOT_SAID)],
        coerce={"yes": True, "no": False}.get,
        widget=forms.RadioSelect,
    )
    age = forms.IntegerField(label=_("Age"), required=False, min_value=1, max_value=120)
    gender = forms.ChoiceField(
        label=_("Gender"), required=False, choices=[("", NOT_SAID), *Participant.Gender.choices]
    )
    nationality = forms.CharField(label=_("Nationality"), required=False, max_length=60)

    def __init__(self, study: Study, *args: Any) -> None:
        super().__init__(study.items_on("before"), *args)
        self.minimum_age = study.minimum_age
        if study.expert_question:
            self.fields["is_expert"].label = study.expert_question
        for name in set(DEMOGRAPHICS) - set(study.demographics):
            del self.fields[name]

    def is_too_young(self) -> bool:
        """Whatever else is wrong with the form."""
        self.is_valid()
        age = self.cleaned_data.get("age")
        return age is not None and age < self.minimum_age

    def profile(self) -> dict[str, object]:
        """By the fields of a Participant."""
        asked = {name: self.cleaned_data[name] for name in self.base_fields if name in self.fields}
        return asked | {"replies": self.replies()}


def _field_of(item: Item) -> forms.Field:
    options: dict[str, Any] = {"label": item.text, "required": item.required}
    if item.type == "text":
        return Lines(max_length=MAX_REPLY, **options)
    if item.type == "number":
        low = -LARGEST_NUMBER if item.min is None else item.min
        high = LARGEST_NUMBER if item.max is None else item.max
        return forms.FloatField(min_value=low, max_value=high, **options)
    reply_of: dict[str, Reply] = {str(point): point for point in item.points}
    if item.type == "choice":  # sent by number, since a long option would fill the request
        reply_of = {str(number): option for number, option in enumerate(item.options, 1)}
    choices = [(value, str(reply)) for value, reply in reply_of.items()]
    return forms.TypedChoiceField(
        choices=choices, coerce=reply_of.get, widget=forms.RadioSelect, **options
    )


def parse_answer(task: Task, data: QueryDict) -> Answer:
    """Raises ValueError. A Django form would take a third of the request's time."""
    sent = dict(data.lists())
    step, response_ms = sent.get("step", [""])[-1], sent.get("response_ms", [""])[-1]
    if not (NUMBER.fullmatch(step) and NUMBER.fullmatch(response_ms)):
        raise ValueError("step and response_ms must be whole numbers.")
    if int(step) > MAX_STEP or int(response_ms) > MAX_RESPONSE_MS:
        raise ValueError("step or response_ms is too large.")
    level = sent.get("confidence", [""])[-1]
    confidence = int(level) if level in CONFIDENCE_LEVELS else None
    return Answer(int(step), task.parse(sent), int(response_ms), confidence)


def asks_confidence(study: Study, kind: str) -> bool:
    return study.asks_confidence and kind != Kind.CHECK

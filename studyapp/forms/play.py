"""What a player sends."""

import re
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from studyapp.forms.base import Plain
from studyapp.models import Participant, Study
from studyapp.models.studies import DEMOGRAPHICS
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


class AboutForm(Plain, forms.Form):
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
        super().__init__(*args)
        self.minimum_age = study.minimum_age
        for name in set(DEMOGRAPHICS) - set(study.demographics):
            del self.fields[name]

    def is_too_young(self) -> bool:
        """Whatever else is wrong with the form."""
        self.is_valid()
        age = self.cleaned_data.get("age")
        return age is not None and age < self.minimum_age


class Answer(NamedTuple):
    step: int
    response: str
    response_ms: int


def parse_answer(task: Task, data: QueryDict) -> Answer:
    """Raises ValueError. A Django form would take a third of the request's time."""
    step, response_ms = data.get("step", ""), data.get("response_ms", "")
    if not (NUMBER.fullmatch(step) and NUMBER.fullmatch(response_ms)):
        raise ValueError("step and response_ms must be whole numbers.")
    if int(step) > MAX_STEP or int(response_ms) > MAX_RESPONSE_MS:
        raise ValueError("step or response_ms is too large.")
    return Answer(int(step), task.parse(data.getlist(task.field)), int(response_ms))

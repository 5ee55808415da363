"""Where a study's players come from, and where they go afterwards."""

from typing import Any

from django import forms
from django.core.validators import URLValidator

from studyapp.design.recruiting import OUTCOMES, SERVICES, SINGLE_USE, Service, is_code
from studyapp.errors import StudyError
from studyapp.forms.base import Editing, Plain
from studyapp.models import Study
from studyapp.services.single_use_links import MAX_AT_ONCE
from studyapp.services.studies import Recruiting

TARGET_HELP = (
    "Plain and single-use links take no new players once this many have finished or are playing. "
    "A recruiting service keeps its own count, and whoever it sends can play."
)


class NewLinksForm(Plain, forms.Form):
    count = forms.IntegerField(label="Number of new links", min_value=1, max_value=MAX_AT_ONCE)


class RecruitingForm(Editing, forms.Form):
    recruiter = forms.ChoiceField(
        label="Where do players come from?",
        choices=[(name, service.label) for name, service in SERVICES.items()],
        help_text="Anyone can play a plain link again and again, a script too. You can swap it for "
        "single-use links at any time, and then make those on the Overview page.",
        widget=forms.RadioSelect,
    )
    completed = forms.CharField(
        label="Exit for a completed game",
        help_text="Prolific and Connect: the completion code or its URL. SONA: the client-side "
        "completion URL. {id} stands for the player’s id.",
        required=False,
        max_length=1000,
    )
    declined = forms.CharField(
        label="Exit for declining, withdrawing or being too young",
        help_text="Optional. On Prolific, a code that asks the player to return the submission.",
        required=False,
        max_length=1000,
    )
    full = forms.CharField(
        label="Exit when the study is full or closed",
        help_text="Optional.",
        required=False,
        max_length=1000,
    )
    id_parameter = forms.RegexField(
        r"^[A-Za-z_][A-Za-z0-9_]*\Z",
        label="Name of the id in the link",
        help_text="Empty: the service’s usual one. Another service needs it.",
        required=False,
        max_length=60,
        strip=True,
    )
    requires_signed_links = forms.BooleanField(
        label="Take only links that Prolific has signed",
        help_text="For Prolific’s “secured external URL”. The first signed link ticks this.",
        required=False,
    )
    target = forms.IntegerField(
        label="Target number of players",
        help_text=TARGET_HELP,
        required=False,
        min_value=1,
        max_value=10**6,
    )

    def __init__(self, study: Study, *args: Any) -> None:
        is_usual = study.id_parameter == study.service.id_parameter
        initial = {
            "recruiter": study.recruiter,
            "id_parameter": "" if is_usual else study.id_parameter,
            "requires_signed_links": study.requires_signed_links,
            "target": study.target_players,
            **study.exits,
        }
        super().__init__(*args, initial=initial)
        self.study = study

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        old, new = self.study.recruiter, data["recruiter"]
        service = SERVICES[new]
        only_adds_an_id = old == "link" and new in ("other", SINGLE_USE)
        if old != new and not only_adds_an_id:
            self._drop_settings_of_the_old_service(service)
        id_parameter = service.id_parameter
        if service.is_external and data["id_parameter"]:
            id_parameter = data["id_parameter"]
        if service.is_external and not id_parameter:
            self.add_error("id_parameter", "Give the name under which the service sends its id.")
        if service.is_external and not data["completed"]:
            self.add_error(
                "completed", f"Without an exit of its own, {service.label} cannot pay your players."
            )
        exits = {}
        for outcome in OUTCOMES:
            try:
                if data.get(outcome):
                    exits[outcome] = _exit_template(service, outcome, data[outcome])
            except StudyError as error:
                self.add_error(outcome, str(error))
        is_signed = data["requires_signed_links"] and data["recruiter"] == "prolific"
        self.recruiting = Recruiting(
            data["recruiter"], id_parameter, exits, is_signed, data["target"]
        )

    def _drop_settings_of_the_old_service(self, service: Service) -> None:
        for name in (*OUTCOMES, "id_parameter"):
            value = self.cleaned_data[name]
            if value == self.initial.get(name) and not service.made(value):
                self.cleaned_data[name] = ""


def _exit_template(service: Service, outcome: str, pasted: str) -> str:
    if service.is_external:
        for other in SERVICES.values():
            if other != service and other.made(pasted):
                raise StudyError(f"That exit leads to {other.label}, not to {service.label}.")
    template = service.exit_template(outcome, pasted)
    if service.takes_codes and is_code(template):
        return template
    try:
        URLValidator(["https", "http"])(template)
    except forms.ValidationError as error:
        raise StudyError("Give a whole address, starting with https://.") from error
    if not service.is_external and "{id}" in template:
        raise StudyError("Only a recruiting service has an id to fill in.")
    return template

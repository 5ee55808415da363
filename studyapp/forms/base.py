"""What the forms share."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import get_text_list

from studyapp.models.studies import validate_plain_text


class Plain(forms.BaseForm):
    """Labels without a colon."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""


class Editing(Plain):
    """A form on something that others can change while it is open.

    Its page sends back a digest of each value as it was `shown`. If one has changed since, nothing
    is saved: the form comes back with those changes, and with all that the user typed.
    """

    def shown(self) -> str:
        return json.dumps({name: _digest(self[name].initial) for name in self.fields})

    def full_clean(self) -> None:
        shown = self._digests_sent()
        changed = [name for name in shown if shown[name] != _digest(self[name].initial)]
        changed_by_both = [name for name in changed if _digest(self[name].data) != shown[name]]
        if changed:
            self._take_stored_values([name for name in changed if name not in changed_by_both])
        super().full_clean()
        if not changed:
            return
        labels = get_text_list([f"“{self[name].label}”" for name in changed], "and")
        self.add_error(
            None,
            f"Nothing was saved, because {labels} changed after you opened this page. "
            "Your own changes are kept below. Check the form, and save it again.",
        )
        for name in changed_by_both:
            stored = ", ".join(_as_sent(self[name].initial)) or "nothing"
            self.add_error(name, f"Saving again replaces what is stored now: {stored}")

    def _digests_sent(self) -> dict[str, str]:
        with suppress(ValueError, AttributeError):
            sent = json.loads(self.data.get("shown", ""))
            return {name: digest for name, digest in sent.items() if name in self.fields}
        return {}

    def _take_stored_values(self, names: list[str]) -> None:
        data = QueryDict(mutable=True)
        data.update(self.data)
        for name in names:
            data.setlist(name, _as_sent(self[name].initial))
        self.data = data


class Lines(forms.CharField):
    """Several lines, which end alike whatever the browser sends."""

    widget = forms.Textarea(attrs={"rows": 3})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LineList(Lines):
    """Cleans to its lines, without the empty ones."""

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class Text(Lines):
    """A document for players."""

    widget = forms.Textarea(attrs={"rows": 9})
    default_validators = [validate_plain_text]


def _as_sent(value: object) -> list[str]:
    """A stored value and a browser's, in one form."""
    if value is True:
        return ["on"]
    if value is None or value is False or value == "":
        return []
    if isinstance(value, list):
        return sorted(map(str, value))
    return [str(value).replace("\r\n", "\n").strip()]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(_as_sent(value)).encode()).hexdigest()[:12]

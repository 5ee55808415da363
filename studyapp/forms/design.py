"""A study's design, and later versions of its consent text."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms

from studyapp.forms.base import Editing, Text
from studyapp.forms.recruiting import TARGET_HELP
from studyapp.game.material import UNSTATED
from studyapp.languages import available_languages
from studyapp.models import ConceptSet, Study
from studyapp.models.studies import DEMOGRAPHICS
from studyapp.services.designing import DESIGN_FIELDS
from studyapp.services.library import class_key

SECTIONS = {
    "Name": ("slug", "title"),
    "Material": ("methods", "classes", "models", "square_crops"),
    "Game": ("questions_per_game", "wanted_pool", "practice", "seed"),
    "Players": (
        *("target_players", "attention_checks", "checks_forgiven", "excludes_below_chance"),
        *("minimum_age", "demographics", "language"),
    ),
    "Texts": ("consent_text", "debrief_text"),
}


def _boxes(label: str, **options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, widget=forms.CheckboxSelectMultiple, **options)


class DesignForm(Editing, forms.ModelForm):  # type: ignore[type-arg]
    methods = _boxes("Methods", help_text="Two or more.")
    classes = _boxes("Classes", help_text="A class is used if every method has concepts for it.")
    models = _boxes("Models")
    demographics = _boxes(
        "Optional questions about the player",
        required=False,
        choices=[(name, name.capitalize()) for name in DEMOGRAPHICS],
        help_text="Everyone is also asked whether they are an expert in machine learning.",
    )
    language = forms.ChoiceField(
        label="Language of the players’ pages",
        help_text="Write the title, consent text and debriefing in that language yourself.",
    )
    consent_text = Text(
        label="Consent text", help_text="Add your contact details and your ethics approval."
    )
    debrief_text = Text(label="Debriefing", required=False, help_text="Shown after the game.")

    class Meta:
        model = Study
        fields = [name for name in DESIGN_FIELDS if name != "is_rehearsal"]
        labels = {
            "slug": "Short name",
            "questions_per_game": "Questions in a game",
            "wanted_pool": "Questions in the pool",
            "practice": "Practice questions",
            "square_crops": "Show only the centre square of each patch",
            "target_players": "Target number of players",
            "checks_forgiven": "Failed checks that are forgiven",
            "excludes_below_chance": "Exclude players who score under chance",
        }
        error_messages = {"slug": {"unique": "Another study has this short name."}}
        help_texts = {
            "slug": "Part of the players’ link: letters, digits and hyphens.",
            "title": "What players read first.",
            "questions_per_game": "Shared equally by the methods.",
            "wanted_pool": "Empty: 200, or what the material allows.",
            "practice": "For each method, with feedback.",
            "seed": "Decides the pool.",
            "minimum_age": "Anyone who gives a lower age leaves with nothing stored.",
            "square_crops": "Then a patch’s shape is no cue. Otherwise patches are shown whole.",
            "target_players": TARGET_HELP,
            "attention_checks": "Each tells the player which group to tick.",
            "checks_forgiven": "More excludes a player from the analysis, never from payment.",
            "excludes_below_chance": "As in the ABC paper. Results are given both ways.",
        }

    def __init__(self, library: Sequence[ConceptSet], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        used = list(self.instance.concept_sets.all()) if self.instance.pk else None
        usual = used or [one for one in library if not one.is_sample] or library
        for name, field in (("methods", "method"), ("classes", "class_name"), ("models", "model")):
            known = {class_key(getattr(one, field)): getattr(one, field) for one in library}
            if name == "methods":
                known = {one.method: one.method for one in library}
            values = sorted(set(known.values()) - {UNSTATED})
            self._choose(name, [(value, value) for value in values])
            self.fields[name].required = bool(values)
            chosen = {class_key(getattr(one, field)) for one in usual}
            self.initial[name] = [value for value in values if class_key(value) in chosen]
        if used:
            self.initial["methods"] = self.instance.methods
        elif {"abc", "craft"} <= set(self.initial["methods"]):
            self.initial["methods"] = ["abc", "craft"]
        self.fields["minimum_age"].required = False  # left out, it stays as it is
        self._choose("language", list(available_languages().items()))

    def clean_minimum_age(self) -> int:
        return int(self.cleaned_data["minimum_age"] or self.instance.minimum_age)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        shown = {name for name, field in self.fields.items() if name != "models" or field.required}
        return {title: [self[n] for n in names if n in shown] for title, names in SECTIONS.items()}

    def _choose(self, name: str, choices: list[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices


class AmendmentForm(Editing, forms.Form):
    text = Text(label="Consent text", max_length=50_000)
    reason = forms.CharField(label="Reason for the change", max_length=500)

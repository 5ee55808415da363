"""A study's design, and later versions of its consent text."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, cast

from django import forms

from studyapp.design.material import UNSTATED
from studyapp.forms.base import Editing, Text
from studyapp.forms.recruiting import TARGET_HELP
from studyapp.languages import available_languages
from studyapp.models import ConceptSet, Study
from studyapp.models.studies import DEFAULT_METHODS, DEMOGRAPHICS, DESIGN_FIELDS
from studyapp.services.library import class_key, without_samples

SECTIONS = {
    "Name": ("slug", "title"),
    "Material": ("methods", "classes", "models", "square_crops"),
    "Game": ("questions_per_game", "wanted_pool", "practice", "seed"),
    "Players": (
        "target_players",
        "attention_checks",
        "checks_forgiven",
        "excludes_below_chance",
        "minimum_age",
        "demographics",
        "language",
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
        fields = [name for name in DESIGN_FIELDS if name not in ("is_rehearsal", "task_name")]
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
        chosen = _chosen_sets(self.instance)
        ticked = chosen or without_samples(library)
        self._offer("classes", attrgetter("class_name"), library, ticked)
        self._offer("models", attrgetter("model"), library, ticked)
        methods = sorted({concept_set.method for concept_set in library})
        self._set_choices("methods", {method: method for method in methods})
        self.initial["methods"] = self.instance.methods if chosen else _usual_methods(ticked)
        self._set_choices("language", available_languages())
        self.fields["minimum_age"].required = False  # left out, it stays as it is

    def clean_minimum_age(self) -> int:
        return int(self.cleaned_data["minimum_age"] or self.instance.minimum_age)

    def changes_the_questions(self) -> bool:
        drawn_from = {*SECTIONS["Material"], *SECTIONS["Game"], "attention_checks"}
        return not drawn_from.isdisjoint(self.changed_data)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        has_models = self.fields["models"].required  # plain folders name none
        return {
            title: [self[name] for name in names if name != "models" or has_models]
            for title, names in SECTIONS.items()
        }

    def _offer(
        self,
        field: str,
        name_of: Callable[[ConceptSet], str],
        library: Sequence[ConceptSet],
        ticked: Sequence[ConceptSet],
    ) -> None:
        """One box for each name, however it is spelled."""
        spellings = {class_key(name): name for name in map(name_of, library) if name != UNSTATED}
        names = sorted(spellings.values())
        ticked_keys = {class_key(name_of(concept_set)) for concept_set in ticked}
        self._set_choices(field, {name: name for name in names})
        self.fields[field].required = bool(names)
        self.initial[field] = [name for name in names if class_key(name) in ticked_keys]

    def _set_choices(self, field: str, labels: dict[str, str]) -> None:
        cast(forms.ChoiceField, self.fields[field]).choices = list(labels.items())


def _chosen_sets(study: Study) -> list[ConceptSet]:
    """A class that could not be used stays chosen, so that the next draw reports it too."""
    if study.pk is None:
        return []
    return [*study.concept_sets.all(), *ConceptSet.objects.filter(pk__in=study.chosen_sets)]


def _usual_methods(concept_sets: Sequence[ConceptSet]) -> list[str]:
    methods = {concept_set.method for concept_set in concept_sets}
    return list(DEFAULT_METHODS) if methods.issuperset(DEFAULT_METHODS) else sorted(methods)


class AmendmentForm(Editing, forms.Form):
    text = Text(label="Consent text", max_length=50_000)
    reason = forms.CharField(label="Reason for the change", max_length=500)

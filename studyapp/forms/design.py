"""A study's design, and later versions of its consent text."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, cast

import msgspec
from django import forms

from extraction.shared.method_names import spelled
from studyapp.design.conditions import MAX_CONDITIONS, MAX_NAME, Origin, comparison_of
from studyapp.design.design_file import Design
from studyapp.design.material import UNSTATED
from studyapp.design.questionnaire import MAX_ITEMS, PAGES
from studyapp.errors import StudyError
from studyapp.forms import rows
from studyapp.forms.base import Editing, LineList, Plain, Text
from studyapp.forms.recruiting import TARGET_HELP
from studyapp.languages import available_languages
from studyapp.models import ConceptSet, Study
from studyapp.models.studies import DEFAULT_METHODS, DEMOGRAPHICS
from studyapp.services.library import class_key, without_samples
from studyapp.tasks.registry import MATCHING, TASKS

ONE_BY_ONE = "bundles"  # in place of a comparison
SECTIONS = {
    "Name": ("slug", "title"),
    "Material": (
        *("compare", "methods", "classes", "models", "layers"),
        *("primary", "top_concepts", "square_crops"),
    ),
    "Game": (
        *("task_name", "groups", "questions_per_game", "wanted_pool", "practice", "seed"),
        *("asks_confidence", "hides_score"),
    ),
    "Players": (
        *("target_players", "attention_checks", "checks_forgiven", "excludes_below_chance"),
        *("minimum_age", "language", "expert_question", "demographics"),
    ),
    "Texts": ("consent_text", "consent_items", "instructions_text", "debrief_text"),
}
CHOOSING = ("compare", "methods", "classes", "models", "layers")  # these choose the bundles
DRAWN_FROM = (
    *CHOOSING,
    *("top_concepts", "square_crops", "task_name", "groups", "questions_per_game"),
    *("wanted_pool", "practice", "seed", "attention_checks"),
)
MAY_BE_LEFT_OUT = ("minimum_age", "task_name", "groups")  # and then stay as they are
MARKDOWN = "Markdown: # heading, **bold**, - list, [words](https://…)."


class Section(NamedTuple):
    title: str
    fields: list[forms.BoundField]


def _boxes(label: str, **options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, widget=forms.CheckboxSelectMultiple, **options)


class DesignForm(Editing, forms.ModelForm):  # type: ignore[type-arg]
    compare = forms.ChoiceField(
        label="Compare",
        required=False,
        widget=forms.RadioSelect,
        choices=[
            ("methods", "Methods, or settings of one"),
            ("models", "Models"),
            ("layers", "Layers"),
            (ONE_BY_ONE, "Bundles chosen one by one"),
        ],
        help_text="Tick two or more of what you compare. All else is the same for each.",
    )
    methods = _boxes("Methods", required=False)
    classes = _boxes("Classes", help_text="A class is used if every condition has concepts for it.")
    models = _boxes("Models")
    layers = _boxes("Layers", required=False)
    primary = forms.CharField(
        label="Primary condition",
        required=False,
        max_length=MAX_NAME,
        widget=forms.TextInput({"list": "condition-names"}),
        help_text="Its name, to test it against each other one. Empty: all pairs.",
    )
    task_name = forms.ChoiceField(
        label="Task",
        choices=[(name, name.capitalize()) for name in TASKS],
        help_text="Match an example, find the odd one of six, or say what pictures share.",
    )
    groups = forms.TypedChoiceField(
        label="Groups in matching", coerce=int, choices=[(count, count) for count in MATCHING]
    )
    demographics = _boxes(
        "Optional questions about the player",
        required=False,
        choices=[(name, name.capitalize()) for name in DEMOGRAPHICS],
    )
    language = forms.ChoiceField(
        label="Language of the players’ pages",
        help_text="Write the title, the texts and your questions in that language yourself.",
    )
    consent_text = Text(
        label="Consent text",
        help_text=f"Your information sheet, with contact details and ethics approval. {MARKDOWN}",
    )
    consent_items = LineList(
        label="Consent items", required=False, help_text="One a line. Players must tick each."
    )
    instructions_text = Text(
        label="Instructions",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Empty: the task’s own. Markdown.",
    )
    debrief_text = Text(
        label="Debriefing", required=False, help_text="Shown after the game. Markdown."
    )

    class Meta:
        model = Study
        fields = [name for names in SECTIONS.values() for name in names if name not in CHOOSING]
        labels = {
            "slug": "Short name",
            "top_concepts": "Most important concepts",
            "questions_per_game": "Questions in a game",
            "wanted_pool": "Questions in the pool",
            "practice": "Practice questions",
            "square_crops": "Show only the centre square of each patch",
            "asks_confidence": "Ask after each answer how sure the player is",
            "hides_score": "Hide the score from players",
            "target_players": "Target number of players",
            "checks_forgiven": "Failed checks that are forgiven",
            "excludes_below_chance": "Exclude players who score under chance",
        }
        error_messages = {"slug": {"unique": "Another study has this short name."}}
        help_texts = {
            "slug": "Part of the players’ link: letters, digits and hyphens.",
            "title": "What players read first.",
            "top_concepts": "Only so many of each bundle. Empty: all.",
            "questions_per_game": "Shared equally by the conditions.",
            "wanted_pool": "Empty: 200, or what the material allows.",
            "practice": "For each condition, with feedback.",
            "seed": "Decides the pool.",
            "minimum_age": "Anyone who gives a lower age leaves with nothing stored.",
            "square_crops": "Then a patch’s shape is no cue. Otherwise patches are shown whole.",
            "target_players": TARGET_HELP,
            "attention_checks": "Each tells the player what to answer.",
            "checks_forgiven": "More excludes a player from the analysis, never from payment.",
            "excludes_below_chance": "As in the ABC paper. Results are given both ways.",
            "expert_question": "Answered yes or no. Empty: the usual one, on machine learning.",
        }

    def __init__(self, library: Sequence[ConceptSet], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        study = self.instance
        self.has_fixed_questions = study.has_fixed_questions
        self._offer_material(library)
        self._set_choices("language", available_languages())
        self.initial["consent_items"] = "\n".join(study.consent_items)
        for name in MAY_BE_LEFT_OUT:
            self.fields[name].required = False
        self._item_rows = {
            page: rows.Rows(
                self,
                page,
                rows.item_fields,
                list(map(rows.item_values, study.items_on(page).values())),
                MAX_ITEMS,
            )
            for page in PAGES
        }
        if self.has_fixed_questions:
            for name in (*DRAWN_FROM, *self.condition_rows.field_names):
                del self.fields[name]

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        data = self.cleaned_data
        for name in data.keys() & set(MAY_BE_LEFT_OUT):
            data[name] = data[name] or getattr(self.instance, name)
        if data.get("compare") != ONE_BY_ONE and "methods" in data and not data["methods"]:
            self.add_error("methods", "Tick at least one.")
        for page, item_rows in self._item_rows.items():
            items = []
            for number, (field, values) in enumerate(item_rows.cleaned().items(), 1):
                try:
                    items.append(rows.item_from(values, number))
                except ValueError as error:
                    self.add_error(field, f"{error}.")
            setattr(self.instance, f"questions_{page}", msgspec.to_builtins(items))

    def choice_of_bundles(self) -> Design:
        data = self.cleaned_data
        shared = {name: data[name] for name in ("classes", "models", "layers")}
        if data["compare"] != ONE_BY_ONE:
            return Design(compare=data["compare"] or None, methods=data["methods"], **shared)
        conditions = list(map(rows.condition_from, self.condition_rows.cleaned().values()))
        if len(conditions) < 2:
            raise StudyError("Choose the bundles of two or more conditions.")
        if any(condition.model for condition in conditions):
            shared = {"classes": data["classes"]}
        return Design(conditions=conditions, **shared)

    def changes_the_questions(self) -> bool:
        return not {*DRAWN_FROM, *self.condition_rows.field_names}.isdisjoint(self.changed_data)

    def sections(self) -> list[Section]:
        """Without a choice of models or layers where there is nothing to choose."""
        return [
            Section(
                title, [self[name] for name in names if name in self.fields.keys() - self._idle]
            )
            for title, names in SECTIONS.items()
        ]

    def item_rows(self) -> dict[str, list[rows.Row]]:
        return {page: item_rows.shown() for page, item_rows in self._item_rows.items()}

    def _offer_material(self, library: Sequence[ConceptSet]) -> None:
        chosen = _chosen_sets(self.instance)
        ticked = chosen or without_samples(library)
        self._idle: set[str] = set()
        self._offer("classes", attrgetter("class_name"), library, ticked)
        self._offer("models", attrgetter("model"), library, ticked)
        # So that ticking another model is enough, its layers are ticked already.
        used_models = {concept_set.model for concept_set in ticked}
        seen_layers = {other.layer for other in library if other.model in used_models}
        unseen = [other for other in library if other.layer not in seen_layers]
        self._offer("layers", attrgetter("layer"), library, [*ticked, *unseen], key_of=str.casefold)
        self.fields["models"].required = "models" not in self._idle  # plain folders name none
        methods = sorted({concept_set.method for concept_set in library})
        self._set_choices("methods", {method: spelled(method) for method in methods})
        used = sorted({concept_set.method for concept_set in ticked})
        is_usual = not chosen and set(used).issuperset(DEFAULT_METHODS)
        self.initial["methods"] = list(DEFAULT_METHODS) if is_usual else used
        conditions = self.instance.conditions if chosen else []
        self.initial["compare"] = comparison_of(conditions) or ONE_BY_ONE
        origins = {concept_set.origin for concept_set in library}
        self.condition_names = sorted({part for origin in origins for part in origin} - {UNSTATED})
        if len({(origin.model, origin.layer) for origin in origins}) > 1:
            origins |= {Origin(method, "", "") for method in methods}
        origins |= {condition.origin for condition in conditions}
        one_by_one = conditions if self.initial["compare"] == ONE_BY_ONE else []
        self.condition_rows = rows.Rows(
            self,
            "condition",
            partial(rows.condition_fields, origins),
            list(map(rows.condition_values, one_by_one)),
            MAX_CONDITIONS,
        )

    def _offer(
        self,
        field: str,
        name_of: Callable[[ConceptSet], str],
        library: Sequence[ConceptSet],
        ticked: Sequence[ConceptSet],
        key_of: Callable[[str], str] = class_key,
    ) -> None:
        """One box for each name, however it is spelled."""
        spellings = {key_of(name): name for name in map(name_of, library) if name != UNSTATED}
        names = sorted(spellings.values())
        ticked_keys = {key_of(name_of(concept_set)) for concept_set in ticked}
        self._set_choices(field, {name: name for name in names})
        self.initial[field] = [name for name in names if key_of(name) in ticked_keys]
        if not names:
            self._idle.add(field)

    def _set_choices(self, field: str, labels: dict[str, str]) -> None:
        cast(forms.ChoiceField, self.fields[field]).choices = list(labels.items())


def _chosen_sets(study: Study) -> list[ConceptSet]:
    """A class that could not be used stays chosen, so that the next draw reports it too."""
    if study.pk is None:
        return []
    return [*study.concept_sets.all(), *ConceptSet.objects.filter(pk__in=study.chosen_sets)]


class DesignFileForm(Plain, forms.Form):
    name = forms.SlugField(label="Name for the new study", max_length=60)
    file = forms.FileField(
        label="design.toml or study.zip", widget=forms.FileInput({"accept": ".toml,.zip"})
    )


class AmendmentForm(Editing, forms.Form):
    text = Text(label="Consent text", max_length=50_000)
    reason = forms.CharField(label="Reason for the change", max_length=500)


class RehearsalForm(Plain, forms.Form):
    condition = forms.ChoiceField(label="Plant an effect on", required=False)
    points = forms.FloatField(label="Of this many points", required=False, initial=10)

    def __init__(self, study: Study, *args: Any) -> None:
        super().__init__(*args)
        choices = [("", "No condition"), *((name, spelled(name)) for name in study.methods)]
        cast(forms.ChoiceField, self.fields["condition"]).choices = choices

    def effects(self) -> dict[str, float]:
        if not self.is_valid():
            raise StudyError("Choose one of the study’s conditions, and a number of points.")
        condition, points = self.cleaned_data["condition"], self.cleaned_data["points"]
        return {condition: points} if condition and points else {}

"""A study's design as one TOML file. Its keys are the options of `create_study`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
import tomli_w
from msgspec import Struct

from studyapp.design.conditions import Condition
from studyapp.design.questionnaire import Item
from studyapp.errors import StudyError

MAX_DESIGN_BYTES = 2**20


class Design(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is None is as in the ABC paper's game."""

    title: str | None = None
    task: str | None = None
    groups: int | None = None
    compare: Literal["methods", "models", "layers"] | None = None
    methods: list[str] = []
    models: list[str] = []
    layers: list[str] = []
    classes: list[str] = []
    primary: str | None = None
    top_concepts: int | None = None
    square_crops: bool | None = None
    questions: int | None = None
    pool: int | None = None
    seed: int | None = None
    practice: int | None = None
    attention_checks: int | None = None
    checks_forgiven: int | None = None
    keep_below_chance: bool = False
    confidence: bool | None = None
    hide_score: bool | None = None
    target: int | None = None
    minimum_age: int | None = None
    language: str | None = None
    demographics: list[Literal["age", "gender", "nationality"]] | None = None
    expert_question: str | None = None
    consent: str | None = None
    consent_items: list[str] | None = None
    instructions: str | None = None
    debrief: str | None = None
    conditions: list[Condition] = []
    before: list[Item] | None = None
    after: list[Item] | None = None


def design_from(values: Mapping[str, object]) -> Design:
    try:
        return msgspec.convert(values, Design)
    except msgspec.ValidationError as error:
        raise StudyError(f"{str(error).replace('`$.', '`')}.") from error


def read_design(path: Path, name: str) -> Design:
    """`name` is what messages call the file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_DESIGN_BYTES + 1)
        if len(content) > MAX_DESIGN_BYTES:
            raise StudyError(f"It exceeds the limit of {MAX_DESIGN_BYTES >> 20} MB.")
        return design_from(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeError as error:
        raise StudyError(f"{name} is not plain UTF-8 text.") from error
    except (ValueError, RecursionError) as error:
        raise StudyError(f"{name} is not TOML: {error}.") from error
    except StudyError as error:
        raise StudyError(f"{name} is refused: {error}") from error


def as_toml(design: Design) -> str:
    return tomli_w.dumps(msgspec.to_builtins(design), multiline_strings=True)

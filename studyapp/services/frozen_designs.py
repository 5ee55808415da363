"""design.json: the document that publishing freezes under one hash."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from studyapp.analysis.plan import plan_of
from studyapp.design.audit import Audit
from studyapp.models import Study
from studyapp.models.studies import DESIGN_FIELDS, DRAWN_FIELDS

SCHEMA = 3  # the first had no such key; in the first two, matching compared methods
QUESTION_FIELDS = (
    "name",
    "kind",
    "method",
    "slot",
    "model",
    "layer",
    "class_name",
    "example",
    "groups",
)
MAY_CHANGE = ("target_players",)  # and the log says so
Document = dict[str, Any]  # as JSON has it


def document_of(study: Study, audit: Audit) -> str:
    """Tiles are named by their content, so the hash covers the images too."""
    plan = plan_of(
        study.excludes_below_chance,
        study.attention_checks,
        study.checks_forgiven,
        study.task.scoring,
        study.primary,
    )
    bundles = {
        str(concept_set): {"digest": concept_set.digest} | concept_set.provenance
        for concept_set in study.concept_sets.all()
    }
    document = {
        "schema": SCHEMA,
        **_as_stored(study),
        "analysis_plan": plan,
        "audit": asdict(audit),
        "bundles": bundles,
    }
    return json.dumps(document, ensure_ascii=False, indent=1, sort_keys=True) + "\n"


def hash_of_document(document: str) -> str:
    return hashlib.sha256(document.encode()).hexdigest()


def frozen_design(study: Study) -> Document:
    design: Document = json.loads(study.frozen_design.document)
    return design


def schema_of(study: Study) -> int:
    return int(frozen_design(study).get("schema", 1))


def changed_since_freezing(study: Study) -> list[str]:
    """The keys whose values in the database are no longer the frozen ones."""
    if not study.published_at:
        return []
    frozen = frozen_design(study)
    changed = [
        key
        for key, value in _as_stored(study).items()
        if key in frozen and frozen[key] != value and key not in MAY_CHANGE
    ]
    if hash_of_document(study.frozen_design.document) != study.frozen_hash:
        changed.append("hash")
    return changed


def _as_stored(study: Study) -> Document:
    stored = {name: getattr(study, name) for name in DESIGN_FIELDS + DRAWN_FIELDS}
    stored["task"] = stored.pop("task_name")
    stored["questions"] = list(study.questions.order_by("pk").values(*QUESTION_FIELDS))
    return stored

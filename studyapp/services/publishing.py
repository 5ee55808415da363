"""Freezing a study under one hash, and the summary of it for a preregistration."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from studyapp.analysis.plan import plan_of
from studyapp.errors import StudyError
from studyapp.game.audit import Audit
from studyapp.models import Account, FrozenDesign, State, Study
from studyapp.services.auditing import audit_study
from studyapp.services.designing import DESIGN_FIELDS, DRAWN_FIELDS
from studyapp.services.studies import locked, log

SCHEMA = 2  # of design.json; the first had no such key


def publish_study(study: Study, by: Account | None = None) -> Study:
    """Audit it, freeze it and open it. Publishing again changes nothing."""
    if study.state != State.DRAFT:
        return study
    # The slow part comes first, so that the players of other studies do not wait for it.
    audit = audit_study(study)
    if audit.broken:
        faults = " ".join(f"{check.threat}: {check.detail}" for check in audit.broken)
        raise StudyError(f"{study.slug} breaks a rule, and cannot be published. {faults}")
    document = _document(study, audit)
    with transaction.atomic():
        current = locked(study)
        if current.state != State.DRAFT:
            return current
        if current.revision != study.revision:
            raise StudyError(f"{study.slug} changed while it was audited. Publish it again.")
        FrozenDesign.objects.create(study=current, document=document)
        current.frozen_hash = hashlib.sha256(document.encode()).hexdigest()
        current.published_at, current.state = timezone.now(), State.OPEN
        current.save(update_fields=["frozen_hash", "published_at", "state"])
        log(current, by, "Published the study.")
    return current


def frozen_design(study: Study) -> dict[str, Any]:
    design: dict[str, Any] = json.loads(study.frozen_design.document)
    return design


def schema_of(study: Study) -> int:
    return int(frozen_design(study).get("schema", 1))


def preregistration(study: Study) -> str:
    """Markdown."""
    events = study.events.filter(at__gte=study.published_at, is_internal=False)
    context = {
        "study": study,
        "design": frozen_design(study),
        "events": events.order_by("pk"),
        "amendments": study.amendments.order_by("version"),
    }
    return render_to_string("exports/preregistration.md", context)


def _document(study: Study, audit: Audit) -> str:
    """Tiles are named by their content, so the hash covers the images too."""
    columns = (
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
    document = {
        "schema": SCHEMA,
        **{name: getattr(study, name) for name in DESIGN_FIELDS + DRAWN_FIELDS},
        "analysis_plan": plan_of(
            study.excludes_below_chance, study.attention_checks, study.checks_forgiven
        ),
        "audit": asdict(audit),
        "bundles": {
            str(one): {"digest": one.digest, **one.provenance} for one in study.concept_sets.all()
        },
        "questions": list(study.questions.order_by("pk").values(*columns)),
    }
    return json.dumps(document, ensure_ascii=False, indent=1, sort_keys=True) + "\n"

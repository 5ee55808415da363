"""Publishing a study, and the summary of it for a preregistration."""

from django.db import transaction
from django.utils import timezone

from studyapp.errors import StudyError
from studyapp.models import Account, FrozenDesign, State, Study
from studyapp.services.auditing import audit_study
from studyapp.services.frozen_designs import document_of, frozen_design, hash_of_document
from studyapp.services.studies import locked, log
from studyapp.text_templates import render_text


def publish_study(study: Study, by: Account | None = None) -> Study:
    """Audit it, freeze it and open it. Publishing again changes nothing."""
    if study.state != State.DRAFT:
        return study
    # The slow part comes first, so that the players of other studies do not wait for it.
    audit = audit_study(study)
    if audit.broken:
        faults = " ".join(f"{check.threat}: {check.detail}" for check in audit.broken)
        raise StudyError(f"{study.slug} breaks a rule, and cannot be published. {faults}")
    document = document_of(study, audit)
    with transaction.atomic():
        current = locked(study)
        if current.state != State.DRAFT:
            return current
        if current.revision != study.revision:
            raise StudyError(f"{study.slug} changed while it was audited. Publish it again.")
        FrozenDesign.objects.create(study=current, document=document)
        current.frozen_hash = hash_of_document(document)
        current.published_at, current.state = timezone.now(), State.OPEN
        current.save(update_fields=["frozen_hash", "published_at", "state"])
        log(current, by, "Published the study.")
    return current


def preregistration(study: Study) -> str:
    """Markdown."""
    events = study.events.filter(at__gte=study.published_at, is_internal=False)
    context = {
        "study": study,
        "design": frozen_design(study),
        "events": events.order_by("pk"),
        "amendments": study.amendments.order_by("version"),
    }
    return render_text("exports/preregistration.md", context)

"""Fills the new fields from what a database of format 1 holds."""

from typing import Any

from django.db import migrations


def fill_records(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    for study in apps.get_model("studyapp", "Study").objects.using(database).all():
        study.last_number = study.players_started
        study.removals = _removals(study, apps.get_model("studyapp", "Curation"), database)
        completed = study.exits.get("completed", "")
        if "webstudy_credit.aspx?" in completed and "{id}" not in completed and study.id_parameter:
            completed += "&survey_code={id}"  # without which SONA credits nobody
            study.exits["completed"] = completed
        study.save()
        # What each was shown was not kept, so the study's exit is the best that is known.
        study.participants.exclude(finished_at=None).update(exit_template=completed)
        study.events.filter(text__regex=r"^(Added|Removed) a member").update(is_internal=True)
    # Some may be older than their account's password, and nothing tells which.
    apps.get_model("studyapp", "Invitation").objects.using(database).exclude(account=None).delete()


def _removals(study: Any, curation_model: Any, database: str) -> list[str]:
    """What was left out when the questions were drawn, also where that cost a whole class."""
    drawn = study.events.filter(text__startswith="Drew ").order_by("pk").last()
    if drawn is None:
        return []
    used = set(study.concept_sets.values_list("pk", flat=True))
    curations = curation_model.objects.using(database).filter(
        at__lte=drawn.at, concept__concept_set__method__in=study.methods
    )
    last = {curation.concept_id: curation for curation in curations.order_by("pk")}
    sentences = []
    for curation in last.values():
        source = curation.concept.concept_set
        starts = (f"Left out {source.class_name} (", f"Left out {source.class_name}:")
        cost_its_class = any(note.startswith(starts) for note in study.left_out)
        if curation.is_left_out and (source.pk in used or cost_its_class):
            label = f"{source.method}/{source.model}/{source.layer}/{source.class_name}"
            label += f"/{curation.concept.name}"
            sentences.append(f"{label} was left out: {curation.reason.rstrip('.')}.")
    return sentences


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0002_withdrawals_and_records")]
    operations = [migrations.RunPython(fill_records, migrations.RunPython.noop)]

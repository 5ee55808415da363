"""Notes where each player's run of questions starts, which used to follow from their number."""

from collections import defaultdict
from itertools import islice
from math import gcd
from random import Random
from typing import Any

from django.db import migrations, models

BATCH = 500


def fill_first_slots(apps: Any, schema_editor: Any) -> None:
    for study in apps.get_model("studyapp", "Study").objects.using(schema_editor.connection.alias):
        run = study.questions_per_game // len(study.methods)
        ring = study.pool_size // len(study.methods)
        players_from = defaultdict(list)
        for key, number in study.participants.exclude(number=None).values_list("pk", "number"):
            lap = (number - 1) // (ring // gcd(ring, run))
            start = Random(f"{study.seed}/{lap}").randrange(ring) + (number - 1) * run
            players_from[start % ring].append(key)
        for slot, players in players_from.items():
            keys = iter(players)
            while batch := list(islice(keys, BATCH)):
                study.participants.filter(pk__in=batch).update(first_slot=slot)


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0006_single_use_links")]
    operations = [
        migrations.AddField("participant", "first_slot", models.PositiveIntegerField(default=0)),
        migrations.RunPython(fill_first_slots, migrations.RunPython.noop),
    ]

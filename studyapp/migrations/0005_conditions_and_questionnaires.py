from typing import Any

import django.core.validators
from django.db import migrations, models

import studyapp.models.studies


def keep_published_texts_plain(apps: Any, schema_editor: Any) -> None:
    studies = apps.get_model("studyapp", "Study").objects.using(schema_editor.connection.alias)
    studies.exclude(published_at=None).update(has_plain_texts=True)


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0004_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="conceptset",
            name="fidelity",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="conceptset",
            name="is_excerpt",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="replies",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="study",
            name="asks_confidence",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="bundle_choices",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="consent_items",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="expert_question",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="study",
            name="groups",
            field=models.PositiveSmallIntegerField(default=3),
        ),
        migrations.AddField(
            model_name="study",
            name="has_plain_texts",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="hides_score",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="instructions_text",
            field=models.TextField(
                blank=True,
                validators=[
                    django.core.validators.MaxLengthValidator(50000),
                    studyapp.models.studies.validate_plain_text,
                ],
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="planted",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="primary",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="study",
            name="questions_after",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="questions_before",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="top_concepts",
            field=models.PositiveSmallIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(2),
                    django.core.validators.MaxValueValidator(1000),
                ],
            ),
        ),
        migrations.AddField(
            model_name="trial",
            name="confidence",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="participant",
            name="stage",
            field=models.CharField(
                choices=[
                    ("about", "About"),
                    ("instructions", "Instructions"),
                    ("playing", "Playing"),
                    ("after", "After"),
                    ("finished", "Finished"),
                ],
                default="about",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="question",
            name="method",
            field=models.CharField(max_length=200),
        ),
        migrations.RunPython(keep_published_texts_plain, migrations.RunPython.noop),
    ]

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import studyapp.models.studies


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("reentry_hash", models.CharField(max_length=64, unique=True)),
                ("withdrawal_hash", models.CharField(max_length=64, unique=True)),
                ("recruiter_id", models.CharField(blank=True, max_length=100)),
                ("completion_code", models.CharField(blank=True, max_length=20)),
                ("exit_template", models.TextField(blank=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="participant",
            name="one_player_an_id",
        ),
        migrations.AddField(
            model_name="event",
            name="is_internal",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="entry",
            field=models.CharField(blank=True, max_length=22),
        ),
        migrations.AddField(
            model_name="participant",
            name="exit_template",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="study",
            name="analysts",
            field=models.ManyToManyField(blank=True, related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="study",
            name="copied_from",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AddField(
            model_name="study",
            name="last_number",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="study",
            name="minimum_age",
            field=models.PositiveSmallIntegerField(
                default=18,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(99),
                ],
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="is_repeat",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="chosen_sets",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="recent_declines",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="removals",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="requires_signed_links",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="participant",
            name="number",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="study",
            name="consent_text",
            field=models.TextField(
                default=studyapp.models.studies.default_consent,
                validators=[
                    django.core.validators.MaxLengthValidator(50000),
                    studyapp.models.studies.validate_plain_text,
                ],
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="debrief_text",
            field=models.TextField(
                blank=True,
                default=studyapp.models.studies.default_debrief,
                validators=[
                    django.core.validators.MaxLengthValidator(50000),
                    studyapp.models.studies.validate_plain_text,
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="participant",
            index=models.Index(fields=["study", "recruiter_id"], name="players_by_id"),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="withdrawals",
                to="studyapp.study",
            ),
        ),
        migrations.AddIndex(
            model_name="withdrawal",
            index=models.Index(fields=["study", "recruiter_id"], name="withdrawals_by_id"),
        ),
    ]

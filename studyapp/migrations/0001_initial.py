import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import studyapp.models.studies


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("analyst", "Analyst"),
                            ("researcher", "Researcher"),
                            ("administrator", "Administrator"),
                        ],
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ConceptSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("method", models.CharField(max_length=40)),
                ("model", models.CharField(max_length=200)),
                ("layer", models.CharField(max_length=200)),
                ("class_name", models.CharField(max_length=200)),
                ("class_index", models.PositiveIntegerField(null=True)),
                ("is_sample", models.BooleanField(default=False)),
                ("has_sources", models.BooleanField(default=True)),
                ("provenance", models.JSONField()),
                ("importances", models.JSONField(default=dict)),
                ("imported_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Concept",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("coherence", models.FloatField(null=True)),
                ("is_left_out", models.BooleanField(default=False)),
                (
                    "concept_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="concepts",
                        to="studyapp.conceptset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Curation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_left_out", models.BooleanField()),
                ("reason", models.CharField(max_length=500)),
                ("by", models.CharField(max_length=60)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "concept",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="curations",
                        to="studyapp.concept",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Embeddings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("vectors", models.BinaryField()),
                (
                    "concept_set",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="studyapp.conceptset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Patch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rank", models.PositiveIntegerField()),
                ("tile", models.CharField(max_length=32)),
                ("square_tile", models.CharField(max_length=32)),
                ("shape", models.FloatField()),
                ("source", models.TextField()),
                ("photo", models.TextField()),
                ("box", models.JSONField()),
                ("score", models.FloatField()),
                (
                    "concept",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patches",
                        to="studyapp.concept",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=60, unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "title",
                    models.CharField(default="Which pictures belong together?", max_length=200),
                ),
                ("is_rehearsal", models.BooleanField(default=False)),
                ("methods", models.JSONField()),
                (
                    "questions_per_game",
                    models.PositiveIntegerField(
                        default=40,
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(500),
                        ],
                    ),
                ),
                ("wanted_pool", models.PositiveIntegerField(blank=True, null=True)),
                ("seed", models.PositiveBigIntegerField(default=0)),
                ("square_crops", models.BooleanField(default=False)),
                (
                    "practice",
                    models.PositiveSmallIntegerField(
                        default=1, validators=[django.core.validators.MaxValueValidator(5)]
                    ),
                ),
                (
                    "attention_checks",
                    models.PositiveSmallIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(10)]
                    ),
                ),
                (
                    "checks_forgiven",
                    models.PositiveSmallIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(10)]
                    ),
                ),
                ("excludes_below_chance", models.BooleanField(default=True)),
                (
                    "demographics",
                    models.JSONField(blank=True, default=studyapp.models.studies.all_demographics),
                ),
                ("language", models.CharField(default="en", max_length=20)),
                (
                    "consent_text",
                    models.TextField(
                        default=studyapp.models.studies.default_consent,
                        validators=[django.core.validators.MaxLengthValidator(50000)],
                    ),
                ),
                (
                    "debrief_text",
                    models.TextField(
                        blank=True,
                        default=studyapp.models.studies.default_debrief,
                        validators=[django.core.validators.MaxLengthValidator(50000)],
                    ),
                ),
                ("is_sample", models.BooleanField(default=False)),
                ("pool_size", models.PositiveIntegerField(default=0)),
                ("patch_ranks", models.JSONField(blank=True, default=dict)),
                ("left_out", models.JSONField(blank=True, default=list)),
                ("published_at", models.DateTimeField(blank=True, null=True)),
                ("frozen_hash", models.CharField(blank=True, max_length=64)),
                (
                    "target_players",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                ("recruiter", models.CharField(default="link", max_length=20)),
                ("id_parameter", models.CharField(blank=True, max_length=60)),
                ("exits", models.JSONField(blank=True, default=dict)),
                ("ids_purged", models.BooleanField(default=False)),
                ("players_started", models.PositiveIntegerField(default=0)),
                ("players_declined", models.PositiveIntegerField(default=0)),
                ("players_withdrawn", models.PositiveIntegerField(default=0)),
                (
                    "concept_sets",
                    models.ManyToManyField(related_name="studies", to="studyapp.conceptset"),
                ),
                (
                    "members",
                    models.ManyToManyField(related_name="studies", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=20)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("practice", "practice"),
                            ("scored", "scored"),
                            ("check", "check"),
                        ],
                        max_length=10,
                    ),
                ),
                ("method", models.CharField(max_length=40)),
                ("slot", models.IntegerField()),
                ("model", models.CharField(max_length=200)),
                ("layer", models.CharField(max_length=200)),
                ("class_name", models.CharField(max_length=200)),
                ("example", models.CharField(max_length=32)),
                ("groups", models.JSONField()),
                (
                    "concept",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studyapp.concept",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("reentry_hash", models.CharField(max_length=64, unique=True)),
                ("withdrawal_hash", models.CharField(max_length=64, unique=True)),
                ("recruiter_id", models.CharField(blank=True, max_length=100)),
                ("consent_version", models.PositiveIntegerField(default=1)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("about", "About"),
                            ("instructions", "Instructions"),
                            ("playing", "Playing"),
                            ("finished", "Finished"),
                        ],
                        default="about",
                        max_length=20,
                    ),
                ),
                ("next_step", models.PositiveIntegerField(default=0)),
                ("is_expert", models.BooleanField(null=True)),
                ("age", models.PositiveSmallIntegerField(null=True)),
                (
                    "gender",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("woman", "Woman"),
                            ("man", "Man"),
                            ("other", "Non-binary or other"),
                        ],
                        max_length=20,
                    ),
                ),
                ("nationality", models.CharField(blank=True, max_length=60)),
                (
                    "device",
                    models.CharField(
                        blank=True,
                        choices=[("phone", "Phone"), ("tablet", "Tablet"), ("desktop", "Desktop")],
                        max_length=10,
                    ),
                ),
                ("consented_at", models.DateTimeField()),
                ("last_seen_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("completion_code", models.CharField(blank=True, max_length=20)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participants",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("analyst", "Analyst"),
                            ("researcher", "Researcher"),
                            ("administrator", "Administrator"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "issuer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FrozenDesign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.TextField()),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="frozen_design",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("by", models.CharField(max_length=60)),
                ("text", models.TextField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Amendment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                (
                    "text",
                    models.TextField(validators=[django.core.validators.MaxLengthValidator(50000)]),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="amendments",
                        to="studyapp.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("step", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=10)),
                ("number", models.PositiveIntegerField()),
                ("layout", models.CharField(max_length=3)),
                ("right_group", models.PositiveSmallIntegerField()),
                ("ticked", models.CharField(blank=True, max_length=2)),
                ("score", models.FloatField(null=True)),
                ("response_ms", models.PositiveIntegerField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "participant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="studyapp.participant",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trials",
                        to="studyapp.question",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="concept",
            constraint=models.UniqueConstraint(
                fields=("concept_set", "name"), name="one_concept_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="patch",
            constraint=models.UniqueConstraint(fields=("concept", "rank"), name="one_patch_a_rank"),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(
                fields=("study", "slot", "method"), name="one_question_a_slot"
            ),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                fields=("study", "number"), name="one_player_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("recruiter_id", ""), _negated=True),
                fields=("study", "recruiter_id"),
                name="one_player_an_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="amendment",
            constraint=models.UniqueConstraint(
                fields=("study", "version"), name="one_consent_a_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("participant", "step"), name="one_trial_a_step"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("answered_at", None),
                        ("response_ms", None),
                        ("score", None),
                        ("ticked", ""),
                    ),
                    models.Q(
                        ("answered_at__isnull", False),
                        ("response_ms__isnull", False),
                        ("score__in", [0, 0.5, 1]),
                        ("score__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="answer_is_whole",
            ),
        ),
    ]

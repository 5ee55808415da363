import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0005_conditions_and_questionnaires"),
    ]

    operations = [
        migrations.CreateModel(
            name="SingleUseLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=16)),
                (
                    "state",
                    models.CharField(
                        choices=[("unused", "Unused"), ("used", "Used"), ("revoked", "Revoked")],
                        default="unused",
                        max_length=10,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="single_use_links",
                        to="studyapp.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "code"), name="one_link_a_code")
                ],
            },
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0003_fill_records"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="trial",
            name="answer_is_whole",
        ),
        migrations.RenameField(model_name="trial", old_name="ticked", new_name="response"),
        migrations.AddField(
            model_name="study",
            name="task_name",
            field=models.CharField(default="matching", max_length=20),
        ),
        migrations.AlterField(
            model_name="trial",
            name="response",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="question",
            name="example",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="trial",
            name="layout",
            field=models.CharField(max_length=10),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("answered_at", None),
                        ("response", ""),
                        ("response_ms", None),
                        ("score", None),
                    ),
                    models.Q(("answered_at__isnull", False), ("response_ms__isnull", False)),
                    _connector="OR",
                ),
                name="answer_is_whole",
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.CheckConstraint(
                condition=models.Q(("score", None), ("score__range", (0, 1)), _connector="OR"),
                name="score_is_a_share",
            ),
        ),
    ]

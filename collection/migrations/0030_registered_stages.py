from django.db import migrations, models

import collection.models.stages
import collection.models.studies


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0029_drop_term_columns"),
    ]

    operations = [
        migrations.AlterField(
            model_name="batch",
            name="stage",
            field=models.PositiveSmallIntegerField(choices=collection.models.stages.stage_choices),
        ),
        migrations.AlterField(
            model_name="checkquestion",
            name="stage",
            field=models.PositiveSmallIntegerField(choices=collection.models.stages.cohort_choices),
        ),
        migrations.AlterField(
            model_name="cohortlist",
            name="stage",
            field=models.PositiveSmallIntegerField(choices=collection.models.stages.cohort_choices),
        ),
        migrations.AlterField(
            model_name="task",
            name="stage",
            field=models.PositiveSmallIntegerField(choices=collection.models.stages.stage_choices),
        ),
        migrations.AlterField(
            model_name="wording",
            name="kind",
            field=models.CharField(choices=collection.models.studies.wording_kinds, max_length=20),
        ),
        migrations.AlterField(
            model_name="worker",
            name="cohort",
            field=models.PositiveSmallIntegerField(
                blank=True,
                choices=collection.models.stages.cohort_choices,
                help_text="The stage of the first task that they saw.",
                null=True,
            ),
        ),
    ]

from django.db import migrations, models

import collection.models.staging


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0010_tokens_used")]

    operations = [
        migrations.AddField(
            model_name=name,
            name="load_id",
            field=models.BigIntegerField(
                default=collection.models.staging.own_load, editable=False, null=True
            ),
        )
        for name in ("item", "label", "output", "rater", "round", "sample", "system")
    ]

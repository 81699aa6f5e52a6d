from collections import Counter
from typing import Any

from django.db import migrations, models


def number_batches(apps: Any, schema_editor: Any) -> None:
    batches, last = apps.get_model("collection", "Batch").objects, Counter[int]()
    for pk, study in list(batches.order_by("pk").values_list("pk", "study")):
        last[study] += 1
        batches.filter(pk=pk).update(number=last[study])


class Migration(migrations.Migration):
    dependencies = [("collection", "0037_drop_upload_content")]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="number",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="Within its study, from 1."
            ),
            preserve_default=False,
        ),
        migrations.RunPython(number_batches, migrations.RunPython.noop),
    ]

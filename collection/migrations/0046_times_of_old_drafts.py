from typing import Any

from django.db import migrations


def mark_as_typed(apps: Any, schema_editor: Any) -> None:
    """A draft without times now stands for a model's untouched one, so workers' oldest drafts get times."""
    work = apps.get_model("collection", "Assignment")._base_manager
    for pk, draft in list(work.filter(draft_times={}).exclude(draft={}).values_list("pk", "draft")):
        work.filter(pk=pk).update(draft_times=dict.fromkeys(draft, 0))


class Migration(migrations.Migration):
    dependencies = [("collection", "0045_holds_remember_model_drafts")]
    operations = [migrations.RunPython(mark_as_typed, migrations.RunPython.noop)]

"""An upload's options become those of `load`, with its column mappings as they are typed."""

from typing import Any

from django.db import migrations


def as_options_of_load(apps: Any, schema_editor: Any) -> None:
    uploads = apps.get_model("collection", "Upload").objects
    for pk, old, replace, keep_both in list(uploads.values_list("pk", "options", "replace", "keep_both")):
        columns = [f"{ours}={theirs}" for theirs, ours in old.get("columns", {}).items()]
        new = old | {"columns": columns, "replace": replace, "keep_both": keep_both, "asker": None}
        uploads.filter(pk=pk).update(options={name: value for name, value in new.items() if value})


class Migration(migrations.Migration):
    dependencies = [("collection", "0031_task_adds_to")]
    operations = [migrations.RunPython(as_options_of_load)]

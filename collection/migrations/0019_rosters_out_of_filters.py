"""Takes the copies of rosters out of batches' filters. Prolific now gets a roster as a group."""

import re
from typing import Any

from django.db import migrations


def drop_copies(apps: Any, schema_editor: Any) -> None:
    for batch in apps.get_model("collection", "Batch").objects.exclude(admit_roster=None, bar_roster=None):
        by_kind = {each["filter_id"]: each for each in batch.filters}
        if batch.bar_roster_id:
            by_kind.pop("custom_blocklist", None)
        # With an allowlist too, the filter held only the ids that were on both.
        allowed = list(dict.fromkeys(re.findall(r"[^,;\s]+", batch.allowlist)))
        if batch.admit_roster_id and by_kind.pop("custom_allowlist", None) and allowed:
            by_kind["custom_allowlist"] = {"filter_id": "custom_allowlist", "selected_values": allowed}
        batch.filters = list(by_kind.values())
        batch.save(update_fields=["filters"])


class Migration(migrations.Migration):
    dependencies = [("collection", "0018_drop_single_upload")]

    operations = [migrations.RunPython(drop_copies, migrations.RunPython.noop)]

"""Fills the fields that pay and recruiting have gained, for what is already stored."""

from typing import Any

from django.db import migrations


def fill(apps: Any, schema_editor: Any) -> None:
    payments, batches = (apps.get_model("collection", name).objects for name in ("Payment", "Batch"))
    payments.filter(kind="bonus", reason__startswith="To bring your pay up to ").update(is_top_up=True)
    batches.filter(status="closed", due_at=None).exclude(channel="link").update(ended=True)
    for batch in batches.filter(channel="prolific"):
        countries = [{"GB": "0", "US": "1"}[code] for code in batch.countries.split(",") if code]
        filters: list[tuple[Any, str, dict[str, Any]]] = [
            (countries, "current-country-of-residence", {"selected_values": countries}),
            (
                batch.min_approval_rate,
                "approval_rate",
                {"selected_range": {"lower": batch.min_approval_rate, "upper": 100}},
            ),
            (batch.min_approved, "approval_numbers", {"selected_range": {"lower": batch.min_approved}}),
        ]
        batch.filters = [{"filter_id": name, **values} for is_set, name, values in filters if is_set]
        # Counting too few would take a study that a person has stopped for a full one, and start it again.
        batch.places_refilled = batch.visits.filter(state__in=["rejected", "abandoned"]).count()
        batch.save(update_fields=["filters", "places_refilled"])


class Migration(migrations.Migration):
    dependencies = [("collection", "0005_payouts_and_recruiting")]
    operations = [migrations.RunPython(fill)]

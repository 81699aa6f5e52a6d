"""Gives each stored drop of a response its ground, as far as its flag or its reason tells."""

from typing import Any

from django.db import migrations

GROUND_OF_FLAG = {
    "abusive": "harmful",
    "unrelated": "off_topic",
    "duplicate": "copied",
    "paraphrases": "copied",
    "copies": "copied",
    "chatbot": "machine_written",
}
HARMFUL, UNDONE = "It is harmful", "This undoes a decision."


def ground_without_a_flag(apps: Any, response_id: int) -> str:
    """Harmful only if the button's own reason stands: a typed one may have named any fault."""
    flags = apps.get_model("quality", "Flag").objects.filter(response=response_id)
    drops = apps.get_model("collection", "Decision").objects.filter(
        subject_type__app_label="collection",
        subject_type__model="response",
        subject_id=response_id,
        action="dropped",
    )
    reasons = set(drops.values_list("reason", flat=True)) - {each.get_kind_display() for each in flags}
    return "harmful" if reasons - {UNDONE} == {HARMFUL} else "other"


def add_grounds(apps: Any, schema_editor: Any) -> None:
    removals = apps.get_model("quality", "Removal").objects
    steps = apps.get_model("quality", "Step").objects.filter(kind="removal")
    for response_id in {
        *removals.values_list("response", flat=True),
        *steps.values_list("item_id", flat=True),
    }:
        ground = by_hand = ground_without_a_flag(apps, response_id)
        # A step said only whether the response had been dropped, which the step before it had done.
        for step in steps.filter(item_id=response_id).select_related("flag").order_by("pk"):
            step.before = ground if step.before else None
            step.save(update_fields=["before"])
            ground = GROUND_OF_FLAG.get(step.flag.kind, "other") if step.flag else by_hand
        removals.filter(response=response_id).update(ground=ground)


class Migration(migrations.Migration):
    dependencies = [("quality", "0009_grounds_and_acts"), ("collection", "0026_decisions_to_codes")]
    operations = [migrations.RunPython(add_grounds)]

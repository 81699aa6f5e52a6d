from typing import Any

from django.db import migrations


def record_samples(apps: Any, schema_editor: Any) -> None:
    """Workers' items were drawn at random, but not always served so. They are a sample once all are done."""
    for rated in apps.get_model("evaluation", "Round").objects.all():
        offered = rated.items.exclude(task=None)
        if served := list(offered.order_by("task").values_list("dialogue", flat=True)):
            is_shuffled = served != sorted(served) and not rated.items.filter(task=None).exists()
            kind = "items" if is_shuffled else "unshuffled"
            offered.update(sample=rated.samples.create(number=1, kind=kind))


def mark_picked(apps: Any, schema_editor: Any) -> None:
    """An item that has only files' labels came with a file."""
    items = apps.get_model("evaluation", "Item").objects
    labels = apps.get_model("evaluation", "Label").objects
    from_files = labels.filter(rater__kind__in=["person", "loaded_model"]).values("item")
    by_models = labels.filter(rater__kind__in=["model", "classifier"]).values("item")
    items.filter(task=None, calls=None, pk__in=from_files).exclude(pk__in=by_models).update(picked=True)


def mark_qualified(apps: Any, schema_editor: Any) -> None:
    """A candidate who is on their round's roster got there by passing."""
    ratings, members = apps.get_model("evaluation", "Rating"), apps.get_model("collection", "RosterMember")
    for rated in apps.get_model("evaluation", "Round").objects.exclude(roster=None):
        candidates = ratings.objects.filter(item__round=rated).values("assignment__worker__platform_id")
        members.objects.filter(roster=rated.roster_id, platform_id__in=candidates).update(qualified=True)


def fill_in(apps: Any, schema_editor: Any) -> None:
    criteria = apps.get_model("evaluation", "Criterion").objects
    criteria.filter(type="").update(type="yes_no")
    criteria.exclude(type="scale").update(points=None)
    for forecaster in apps.get_model("evaluation", "Forecaster").objects.all():
        forecaster.labeller = forecaster.result["labeller"]["name"]
        if "none" not in forecaster.result["by_class"]:  # Its score has no ending among the acts.
            forecaster.result["no_turn"] = None
        forecaster.save()


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0007_samples")]
    operations = [
        migrations.RunPython(step) for step in (record_samples, mark_picked, mark_qualified, fill_in)
    ]

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Q, Subquery


def fill(apps: Any, schema_editor: Any) -> None:
    item, rubric, rated = (apps.get_model("evaluation", name) for name in ("Item", "Rubric", "Round"))
    task = apps.get_model("collection", "Task").objects.filter(pk=OuterRef("task"))
    item.objects.update(
        dialogue=Subquery(task.values("dialogue")), turn=Subquery(task.values("dialogue__base_turn")) + 1
    )
    # Only an erasure could withdraw a round's task.
    item.objects.filter(task__withdrawn=True).update(state="erased")
    rubric.objects.filter(rates_inferences=True).update(target="inference")
    of_inferences = item.objects.exclude(inference=None).values("round")
    named = rubric.objects.filter(rates_inferences=True).values("name")
    rated.objects.filter(Q(pk__in=of_inferences) | Q(rubric__in=named, systems=["reflect"])).update(
        target="inference"
    )
    for model in (rubric, rated):
        model.objects.filter(compares_with_original=True).update(shows_all=False)


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0002_labels_by_people_and_models")]
    operations = [migrations.RunPython(fill)]

"""A study's conditions as its settings give them, each with its own wording."""

from collections.abc import Mapping, Sequence
from typing import Any

from collection.models import Study, Wording
from collection.models.studies import OVERVIEW
from collection.studies.catalog import default_wording

CONTROL = "control"  # The file of the default instructions for a condition without inferences.


def read_conditions(study: Study) -> list[dict[str, Any]]:
    own = {each.condition: each for each in study.wordings.exclude(condition="").order_by("pk")}
    return [
        each._asdict() | {"wording": {own[each.name].kind: own[each.name].text} if each.name in own else {}}
        for each in study.arms
    ]


def store_conditions(study: Study, given: Sequence[Mapping[str, Any]]) -> None:
    """Replaces conditions that no worker has seen. A control never falls back to the study's instructions."""
    study.conditions = [{"name": each["name"], "inferences": each.get("inferences", True)} for each in given]
    study.judging_conditions = sum(each.inferences for each in study.arms) or 1
    study.save(update_fields=["conditions", "judging_conditions"])
    study.wordings.exclude(condition="").delete()
    for condition, each in zip(study.arms, given, strict=True):
        usual = "" if condition.inferences else default_wording(CONTROL, study.language)
        if text := (each.get("wording") or {}).get(Wording.Kind.STAGE_2) or usual:
            text = text.replace("\r\n", "\n").strip()
            study.wordings.create(kind=Wording.Kind.STAGE_2, condition=condition.name, text=text)
    if given and not study.wordings.filter(kind=OVERVIEW).exists():
        study.wordings.create(kind=OVERVIEW, text=default_wording(OVERVIEW, study.language))

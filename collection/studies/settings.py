"""Which values a study's settings may take, and when they freeze."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import Model

from collection.lib.shapes import BadSetting, SettingPath
from collection.models import Study
from collection.models.stages import ASKS_FOR_RESPONSES
from collection.studies.catalog import has_work


def check_fields(row: Model, names: Collection[str], path: SettingPath = ()) -> None:
    """Also turns typed values, such as "3", into the fields' own types."""
    try:
        row.clean_fields(exclude={field.name for field in row._meta.fields} - set(names))
    except ValidationError as error:
        name, problems = next(iter(error.message_dict.items()))
        raise BadSetting((*path, name), problems[0]) from error


def frozen_settings(study: Study) -> dict[str, str]:
    """The settings that can no longer change, each with the reason."""
    frozen = {}
    if has_work(study):
        frozen["questions"] = "A worker has seen a task, so the questions are frozen."
        frozen["responder"] = "A worker has seen a task, so the responder is frozen."
    if study.batches.exists():
        frozen["currency"] = "A batch has been priced in this currency, so it is frozen."
    if any(rows.filter(ASKS_FOR_RESPONSES).exists() for rows in (study.batches, study.tasks)):
        frozen["votes_required"] = "Stage 2 has been priced or begun with this number, so it is frozen."
        frozen["seed"] = "Stage 2's random draws rest on the seed, so it is frozen."
    return frozen

"""A study's settings as plain data. The admin, the settings file and the Python API all change them here."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock
from collection.db.staging import refuse_during_load
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput, KeyPath
from collection.lib.money import decimal_amount, parse_cents
from collection.lib.placeholders import refuse_placeholders
from collection.lib.yaml_files import as_yaml
from collection.models import CheckQuestion, Decided, Job, PendingLoad, Question, Study, Wording
from collection.pay.budget import set_budget
from collection.studies import audit
from collection.studies.base_turns import name_responder
from collection.studies.catalog import checked_name, reword
from collection.studies.jobs import restart
from collection.studies.settings import frozen_settings
from evaluation.ratings.known_items import known_items, set_known_items
from quality.concerns.raising import update_suspensions
from quality.review.sampling import draw_sample
from reflect_site.services import study_settings
from reflect_site.services.settings_language import in_their_language

COLUMNS = {field.name for field in Study._meta.fields}


def cleaned(given: Any) -> dict[str, Any]:
    """Checks the given settings, and returns them in the form that `read_settings` gives."""
    return study_settings.Settings.read(given).model_dump(mode="json", exclude_unset=True)


def read_settings(study: Study) -> dict[str, Any]:
    return {
        **{name: getattr(study, name) for name in study_settings.Settings.model_fields if name in COLUMNS},
        "budget": None if study.budget_cents is None else decimal_amount(study.budget_cents),
        "target_hourly_rate": decimal_amount(study.target_hourly_cents),
        "questions": list(study.questions.values("dimension", "text")),
        "abusive_terms": study.abusive_terms.splitlines(),
        "checks": [
            {
                "stage": each.stage,
                "text": each.text,
                "right_answer": each.right_answer,
                "wrong_answers": each.wrong_options,
            }
            for each in study.check_questions.all()
        ],
        "planted_items": known_items(study),
        "wording": {kind: study.wording(kind).text for kind in Wording.Kind.values},
    }


@transaction.atomic
def apply_settings(study: Study, given: Mapping[str, Any], *, actor: User | None) -> list[str]:
    """Changes all that is given, or nothing. Returns the keys whose values changed."""
    wanted = cleaned(given)
    # With its tasks locked, no worker can see a question between the check and the change.
    lock(
        study=study.pk,
        tasks=study.tasks.values_list("pk") if {"questions", "language", "responder"} & set(wanted) else None,
    )
    study.refresh_from_db()
    if not wanted:
        return []
    current = read_settings(study)
    if "wording" in wanted:
        wanted["wording"] = current["wording"] | wanted["wording"]
    frozen = frozen_settings(study)
    wanted = in_their_language(current, wanted, frozen="questions" in frozen)
    changes = {key: value for key, value in wanted.items() if value != current[key]}
    for key, reason in frozen.items():
        if key in changes:
            raise BadInput((key,), reason, code="frozen")
    refuse_new_placeholders(current, changes)
    for key, value in changes.items():
        try:
            store(study, key, value)
        except ReflectError as error:
            raise BadInput((key,), str(error), code=error.code) from error
    if changes:
        audit.record(study, study, Decided.SETTINGS_CHANGED, actor=actor, reason=", ".join(changes))
    if "model" in changes:
        restart(study.jobs.filter(kind__in=Job.USE_THE_SENTENCE_MODEL, state=Job.State.FAILED))
    if "hold_back_on_concern" in changes:
        update_suspensions(study)
    if "spot_check_percent" in changes:
        transaction.on_commit(lambda: draw_sample(study))
    return list(changes)


def texts_for_workers(settings: Mapping[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    for kind, text in settings.get("wording", {}).items():
        yield ("wording", kind), text
    for key, fields in {"questions": ["text"], "checks": ["text", "right_answer", "wrong_answers"]}.items():
        for (index, row), name in product(enumerate(settings.get(key, [])), fields):
            yield (key, index, name), "\n".join(row[name]) if isinstance(row[name], list) else row[name]


def refuse_new_placeholders(current: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Checks only the texts that change, since frozen questions can't be mended."""
    stored = set(texts_for_workers(current))
    for path, text in texts_for_workers(changes):
        known = ["speaker", "responder"] if path[0] == "questions" else []
        try:
            refuse_placeholders("" if (path, text) in stored else text, known, markdown=path[0] == "wording")
        except ReflectError as error:
            raise BadInput(path, str(error), code=error.code) from error


def store(study: Study, key: str, value: Any) -> None:
    match key:
        case "budget":
            set_budget(study, value and parse_cents(value))
        case "target_hourly_rate":
            store(study, "target_hourly_cents", parse_cents(value))
        case "questions":
            refuse_during_load(study, PendingLoad.Kind.LABELS, PendingLoad.Kind.SYSTEM)
            study.questions.all().delete()
            Question.objects.bulk_create(
                Question(study=study, position=position, **each)
                for position, each in enumerate(value, start=1)
            )
        case "abusive_terms":
            study.abusive_terms = "\n".join(value)
            study.save(update_fields=["abusive_terms"])
        case "responder":
            name_responder(study, value)
        case "checks":
            study.check_questions.all().delete()
            CheckQuestion.objects.bulk_create(
                CheckQuestion(study=study, **each | {"wrong_answers": "\n".join(each["wrong_answers"])})
                for each in value
            )
        case "planted_items":
            set_known_items(study, value)
        case "wording":
            for kind, text in value.items():
                reword(study, kind, text)
        case _:
            setattr(study, key, value)
            study.save(update_fields=[key])


@transaction.atomic
def rename_study(study: Study, name: str) -> bool:
    """Returns whether the name changed."""
    if name.strip() == study.name:
        return False
    study.name = unused_name(name)
    study.save(update_fields=["name"])
    return True


def unused_name(name: str) -> str:
    if Study.objects.filter(name=(name := checked_name(name))).exists():
        raise BadInput(("name",), f"There is already a study named “{name}”.")
    return name


def settings_file(study: Study) -> str:
    return as_yaml(read_settings(study))

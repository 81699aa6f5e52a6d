"""The background work of model partners: a trial before anyone is let in, and then each reply."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from collection.lib.errors import ReflectError
from collection.models.custody import Custody
from collection.wakeups import wake
from conversation.live.turns import fail_as_model, say_as_model
from conversation.models import ModelRun, Talk
from conversation.models.talks import MODEL_SIDE
from conversation.partners.asking import Asker
from conversation.partners.prompts import brief_of, trial_brief
from conversation.partners.stops import Stop, runs_not_closed, stop, stop_if_needed

logger = logging.getLogger(__name__)
UNFORESEEN = "An error occurred on this server. Its log says more."


class Due(NamedTuple):
    """A trial or a reply. `name` tells it from all others."""

    name: str
    is_local: bool
    do: Callable[[], None]


def untried() -> QuerySet[ModelRun]:
    return runs_not_closed().filter(stop=Stop.UNTRIED, setup__batch__custody=Custody.HERE)


def talks_with_models() -> QuerySet[Talk]:
    talks = Talk.objects.filter(
        ending=Talk.Ending.NOT_YET, setup__with_model=True, study__being_deleted=False
    )
    return talks.filter(~Q(setup__model_run__stop=Stop.RESTORED))


def are_models_needed() -> bool:
    return untried().exists() or talks_with_models().exists()


def due_work() -> list[Due]:
    trials = untried().values_list("pk", "setup__partners__local").distinct()
    waiting = talks_with_models().alias(side=F("said") % 2).filter(side=MODEL_SIDE).order_by("deadline")
    return [
        *(
            Due(f"reply {pk} {said}", is_local, partial(reply, pk, said))
            for pk, said, is_local in waiting.values_list("pk", "said", "partner__local")
        ),
        *(Due(f"trial {pk}", is_local, partial(try_models, pk)) for pk, is_local in trials),
    ]


def problem_in(error: Exception) -> str:
    if isinstance(error, ReflectError):
        return str(error)
    logger.error("A model partner failed.", exc_info=error)
    return UNFORESEEN


def try_models(run_id: int) -> None:
    """Opens the way for workers once each of the run's models has answered, or else stops the run."""
    if not (run := untried().filter(pk=run_id).first()):
        return None
    thinking_aloud = []
    for partner in run.setup.partners.select_related("study"):
        try:
            (asker := Asker(partner)).next_message(trial_brief(partner))
            thinking_aloud += [partner.number] * asker.has_reasoned
        except Exception as error:
            return stop(run, Stop.FAILING, f"“{partner}” failed its trial. {problem_in(error)}")
    with transaction.atomic():
        untried().filter(pk=run_id).update(
            stop=Stop.NONE, tried_at=timezone.now(), thinking_aloud=thinking_aloud
        )
        wake(run.setup.batch)
    return None


def reply(talk_id: int, said: int) -> None:
    """Gives the talk its next utterance. If the model fails, the talk ends, and its person is paid."""
    waiting = talks_with_models().filter(pk=talk_id, said=said)
    if not (talk := waiting.select_related("study", "partner__study", "setup", "task__dialogue").first()):
        return
    try:
        message = Asker(talk.partner, waiting.exists).next_message(brief_of(talk))
    except Exception as error:
        fail_as_model(talk_id, said + 1, problem := problem_in(error))
        if getattr(error, "code", "") == "overrun":
            stop(talk.setup.model_run, Stop.FAILING, problem)
    else:
        say_as_model(talk_id, said + 1, *message)


def stop_runs_in_trouble() -> None:
    for run in runs_not_closed().filter(stop=Stop.NONE, setup__batch__custody=Custody.HERE):
        stop_if_needed(run)

"""The demo's studies. Scripted workers fill in the same forms as people do."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.loading.files import read_file
from collection.loading.records import DialogueRecord
from collection.loading.store import store_dialogues
from collection.models import Assignment, Batch, Study, Visit
from collection.stages import STAGES
from collection.studies.catalog import ensure_study
from collection.tasks.offering import offer_waiting_tasks
from collection.work.assignments import return_task
from collection.work.claims import claim
from collection.work.identity import Arrival
from collection.work.visits import hand_in, start_visit
from conversation.models import PERSON
from evaluation.models import RATERS
from evaluation.models.rounds import RATING_STAGE
from evaluation.ratings.stage import RatingForm
from quality.review.sampling import draw_sample
from reflect_site.actions.callers import Caller
from reflect_site.actions.conversing import Converse
from reflect_site.actions.labels import LoadLabels
from reflect_site.actions.launching import Launch
from reflect_site.actions.opening import Opening
from reflect_site.actions.rating import Rate

OPEN_STUDY = "demo"
FINISHED_STUDY = "demo-finished"
LOG_STUDY = "demo-chat-log"
TALK_STUDY = "demo-conversations"
DIALOGUES_READY_FOR_STAGE_2 = 5
REWARDS = {1: "0.60", 2: "0.85", 3: "0.30"}


def sample_dialogues() -> list[DialogueRecord]:
    return list(read_file(Source.at(settings.FIXTURES_DIR / "dialogues.jsonl")).dialogues)


def scripted_answers() -> dict[str, Any]:
    return dict(json.loads((settings.FIXTURES_DIR / "scripted_answers.json").read_text(encoding="utf-8")))


def simulated_study(name: str) -> Study:
    study = ensure_study(name, simulated=True)
    if not study.simulated:
        raise ReflectError(f"You have a real study named “{name}”. Run the demo with another REFLECT_HOME.")
    return study


def load_open_study() -> Study:
    study = simulated_study(OPEN_STUDY)
    store_dialogues(study, sample_dialogues())
    return study


@transaction.atomic
def open_both_stages(study: Study) -> list[Batch]:
    if not study.batches.exists():
        write_inferences(study, DIALOGUES_READY_FOR_STAGE_2)
    return list(study.batches.filter(status=Batch.Status.OPEN).order_by("stage"))


@transaction.atomic
def make_finished_study() -> None:
    study = simulated_study(FINISHED_STUDY)
    if study.batches.exists():
        return
    answers = scripted_answers()
    scripted = [each for each in sample_dialogues() if each.id in answers]
    store_dialogues(study, [replace(each, base_turn=answers[each.id]["base_turn"]) for each in scripted])
    stage_2 = write_inferences(study, len(scripted))
    for number in range(study.votes_required):
        visit = start_visit(stage_2, Arrival(f"scripted-responder-{number + 1}"))
        work(visit, {key: response_form(each, number) for key, each in answers.items()}, len(scripted))
    draw_sample(study)
    rate_by_script(study)


@transaction.atomic
def make_log_study() -> None:
    """Loads a chat log whose turns are labelled by the eight acts. A model wrote the log and the labels."""
    study = simulated_study(LOG_STUDY)
    if not study.rounds.exists():
        store_dialogues(study, read_file(Source.at(settings.FIXTURES_DIR / "assistant_log.jsonl")).dialogues)
        labels = settings.FIXTURES_DIR / "assistant_log_labels.csv"
        action = LoadLabels(study=study.name, path=Source.at(labels), rubric="rifts", as_model="the-demo")
        Caller(None).perform(action)


@transaction.atomic
def open_conversations() -> Batch | None:
    """Opens short talks with long turns, since one person may take both sides."""
    study = simulated_study(TALK_STUDY)
    if not study.batches.exists():
        store_dialogues(study, read_file(Source.at(settings.FIXTURES_DIR / "scenes.csv")).dialogues)
        launched(
            Converse(
                study=study.name, partner=(PERSON,), turns=2, turn_minutes=10, reward="1.50", budget="100"
            )
        )
    return study.batches.filter(status=Batch.Status.OPEN).first()


def launched(action: Opening) -> list[Batch]:
    opened = Caller(None, yes=True).perform(action).data["batches"]
    return [Batch.objects.get(pk=each["batch"]) for each in opened]


def write_inferences(study: Study, count: int) -> Batch:
    """Launches both stages, scripts the first dialogues' Stage 1, and returns the Stage 2 batch."""
    stage_1, stage_2 = launched(
        Launch(study=study.name, stage="both", reward=REWARDS[1], reward_2=REWARDS[2])
    )
    forms = {
        key: {f"answer_{number}": item["inference"] for number, item in enumerate(each["items"], start=1)}
        for key, each in scripted_answers().items()
    }
    work(start_visit(stage_1, Arrival("scripted-reader")), forms, count)
    offer_waiting_tasks(study.pk, stage_2.stage)
    return stage_2


def response_form(answers: dict[str, Any], worker_number: int) -> dict[str, str]:
    form = {}
    for number, item in enumerate(answers["items"], start=1):
        reply = item["replies"][worker_number]
        reaction, response = reply if isinstance(reply, list) else ("", reply)
        form[f"plausible_{number}"] = "no" if reaction else "yes"
        form[f"reaction_{number}"], form[f"response_{number}"] = reaction, response
    return form


def work(visit: Visit, forms: dict[str, dict[str, str]], count: int) -> None:
    while count and (assignment := claim(visit)):
        task = assignment.task
        form = STAGES[task.stage].form_class(task, forms.get(task.dialogue.public_id, {}))
        if form.is_valid():
            hand_in(assignment, form, go_on=False)
            count -= 1
            give_plausible_times(assignment)
        else:
            return_task(assignment)


def give_plausible_times(assignment: Assignment) -> None:
    """Scripts answer at once. Made-up times over the past hours give the charts something to show."""
    draw = random.Random(assignment.pk)
    seconds = round(STAGES[assignment.task.stage].usual_minutes * 60 * draw.uniform(0.8, 1.6))
    ended = timezone.now() - timedelta(hours=draw.uniform(0, 3) + 3 * (RATING_STAGE - assignment.task.stage))
    Assignment.objects.filter(pk=assignment.pk).update(
        seconds=seconds, started_at=ended - timedelta(seconds=seconds), submitted_at=ended
    )


def rate_by_script(study: Study) -> None:
    """Makes a finished round whose votes are coin flips, alike for both systems."""
    [batch] = launched(Rate(study=study.name, reward=REWARDS[RATING_STAGE]))
    coin = random.Random(study.seed)
    for number in range(RATERS):
        forms = {
            task.dialogue.public_id: {
                name: "yes" if coin.random() < 0.75 else "no"
                for name in RatingForm(task).fields
                if "_" in name
            }
            for task in batch.tasks.order_by("pk")
        }
        work(start_visit(batch, Arrival(f"scripted-rater-{number + 1}")), forms, len(forms))

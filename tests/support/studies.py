"""Short ways to a study in a given state, through the product's own commands and pages."""

import io
import json
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from collection.models import Assignment, Batch, Study
from collection.models.assignments import GRACE
from reflect_site.actions import ACTIONS
from reflect_site.management.action_command import ActionCommand
from tests.support.people import Person, answers, responses

needs_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="needs DATABASE_URL")


def dialogue(number, **fields):
    turns = [f"Guess what, number {number}!", "What is it?", f"I got job number {number}.", "Well done."]
    record = {"id": f"d{number}", "context": f"Sam got job {number}.", "speaker": "Sam", "turns": turns}
    return record | {"base_turn": 3} | fields


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def command(name):
    return ActionCommand(ACTIONS[name]) if name in ACTIONS else name


def run(name, *arguments):
    """Runs a command in this process, and returns its standard output and error."""
    out, err = io.StringIO(), io.StringIO()
    call_command(command(name), *map(str, arguments), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def load(records, *options, name="s"):
    if isinstance(records, int):
        records = [dialogue(number) for number in range(1, records + 1)]
    with tempfile.TemporaryDirectory() as folder:
        run("load", name, write_jsonl(Path(folder) / "dialogues.jsonl", records), *options)
    return Study.objects.get(name=name)


def launch(stage, *options, name="s"):
    return run("launch", name, "--stage", stage, "--yes", *options)[0].splitlines()[-1]


def status(name="s"):
    return json.loads(run("status", name, "--json")[0])


def export(*options, name="s"):
    return [json.loads(line) for line in run("export", name, *options)[0].splitlines()]


def join(link, worker_id):
    return Person().join(link, worker_id)


def ready_for_stage_2(count=1, *options, name="s"):
    load(count, name=name)
    join(launch(1, name=name), "writer").work_to_the_end()
    return launch(2, *options, name=name)


def judge(link, worker_id, objects_to=()):
    """One worker does every task that is open to them."""
    person = join(link, worker_id)
    if "Start the next task" in person.page.html:
        person.press("Start the next task")
    while person.page.stage:
        person.submit(responses(f"by {worker_id} on {person.page.turns[-1]}", objects_to=objects_to))


def answer_one(link, worker_id, tag=""):
    person = join(link, worker_id)
    person.submit_and_stop(answers(tag))
    return person


def let_holds_run_out(*, past_the_grace=False):
    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1) - GRACE * past_the_grace)


def finished_study(count):
    """A study with responses, loaded as an export. Each text names its dialogue."""
    return load(
        [
            {"id": f"d{n}", "context": f"Event {n}", "speaker": "Sam", "utterances": [f"News {n}."]}
            | {"original_response": f"Plain {n}."}
            | {f"reaction_{q}": f"Thought {n}.{q}" for q in range(1, 6)}
            | {f"responses_{q}": [f"Lively {n}.{q}a", f"Lively {n}.{q}b"] for q in range(1, 6)}
            for n in range(count)
        ]
    )


def change_terms(**changes):
    """Changes every stored batch's terms, as no researcher can."""
    for batch in Batch.objects.all():
        batch.remember(terms=batch.terms.but(**changes))

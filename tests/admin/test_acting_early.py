"""A researcher who goes on while a job is still storing the dialogues, or picking their base turns."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

import reflect
from collection.models import Job, Study
from collection.studies.catalog import ensure_study
from collection.studies.jobs import start_selection
from reflect_site.background.jobs import run_job
from tests.support.studies import dialogue, load, run

pytestmark = pytest.mark.django_db(transaction=True)
STORING, PICKING = "Wait while Reflect stores a file of dialogues", "Wait while Reflect picks the turn"


def file_of(*records):
    return SimpleUploadedFile("file.jsonl", "\n".join(map(json.dumps, records)).encode())


def replies(count=1):
    rows = [{"id": "d1", "response": f"Reply number {n} to that."} for n in range(count)]
    return {"name": "bot", "path": file_of(*rows)}


def test_replies_to_dialogues_that_are_on_their_way_are_asked_to_wait(page):
    ensure_study("s")
    step = page("upload", {"upload": "store", "source": file_of(dialogue(1))}).one(".next-step")
    assert (STORING in step.text_content(), "data-live" in step.attrib) == (True, True)
    assert STORING in page("load_system", replies()).one(".errornote").text_content()
    run("sweep")
    assert "Added 1 response" in page("load_system", replies()).text
    assert page("runs").link("Have people rate")


@pytest.mark.parametrize(
    ("action", "options"),
    [("launch", {"stage": 1}), ("rate", {}), ("draft", {"model": "m"})],
)
def test_nothing_is_drawn_from_some_of_the_dialogues(page, action, options):
    load(1)
    page("upload", {"upload": "store", "source": file_of(dialogue(2))})
    with pytest.raises(reflect.ReflectError, match=STORING) as refusal:
        getattr(reflect.study("s"), action)(**options, dry_run=True)
    assert refusal.value.code == "loading"


def test_a_launch_goes_ahead_of_picking_and_a_round_does_not():
    start_selection(load(1), actor=None)
    with pytest.raises(reflect.ReflectError, match=PICKING):
        reflect.study("s").rate(dry_run=True)
    run("launch", "s", "--stage", 1)
    assert Study.objects.get().batches.count() == 1


def test_a_file_that_is_only_being_checked_holds_nothing_up(page):
    load(1)
    page("upload", {"upload": "check", "source": file_of(dialogue(2))})
    assert "Added 1 response" in page("load_system", replies()).text


def test_a_job_that_was_left_earlier_is_not_failed_by_a_later_file(page):
    load(1)
    page("load_system", replies(1_500))
    page("upload", {"upload": "store", "source": file_of(dialogue(2))})
    run_job((job := Job.objects.get(kind=Job.Kind.LOAD_SYSTEM)).pk)
    job.refresh_from_db()
    assert job.state == Job.State.DONE

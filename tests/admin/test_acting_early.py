"""A researcher who goes on while a job is still storing the dialogues, or picking their base turns."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collection.models import Study
from collection.studies.catalog import ensure_study
from collection.studies.jobs import start_selection
from tests.support.studies import dialogue, load, run

pytestmark = pytest.mark.django_db(transaction=True)
STORING, PICKING = "Wait while Reflect stores a file of dialogues", "Wait while Reflect picks the turn"


def file_of(*records):
    return SimpleUploadedFile("file.jsonl", "\n".join(map(json.dumps, records)).encode())


def replies():
    return {"name": "bot", "path": file_of({"id": "d1", "response": "Well done."})}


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
    [("launch", {"stage": 1}), ("rate", {"channel": "link"}), ("draft", {"model": "m"})],
)
def test_nothing_is_drawn_from_some_of_the_dialogues(page, action, options):
    load(1)
    page("upload", {"upload": "store", "source": file_of(dialogue(2))})
    assert STORING in page(action, options).one(".errornote").text_content()


def test_a_launch_goes_ahead_of_picking_and_a_round_does_not(page):
    start_selection(load(1), actor=None)
    assert PICKING in page("rate", {"channel": "link"}).one(".errornote").text_content()
    assert page("launch", {"stage": 1}).one("[name=confirm]") is not None


def test_a_command_does_not_wait_for_a_job_that_no_server_may_run(page):
    load(1)
    page("upload", {"upload": "store", "source": file_of(dialogue(2))})
    run("launch", "s", "--stage", 1)
    assert Study.objects.get().batches.count() == 1


def test_a_file_that_is_only_being_checked_holds_nothing_up(page):
    load(1)
    page("upload", {"upload": "check", "source": file_of(dialogue(2))})
    assert "Added 1 response" in page("load_system", replies()).text

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collection.models import Job
from collection.studies import selection
from collection.studies.jobs import cancel_job, start_selection
from reflect_site.background import jobs
from tests.support.studies import dialogue, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def upload(page, record):
    page(
        "dialogues", {"upload": "store", "source": SimpleUploadedFile("a.jsonl", json.dumps(record).encode())}
    )


def states():
    return list(Job.objects.order_by("pk").values_list("state", flat=True))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (dialogue(2, id="half \ud83d"), "U+D83D"),
        (dialogue(2, turns=["half \ud83d"]), "U+D83D"),
        ({"speaker": "Sam", f"turn_{'9' * 5000}": "Hi"}, "too large for a turn"),
    ],
)
def test_a_bad_upload_fails_alone_and_says_why(page, record, message):
    study = load(1)
    upload(page, record)
    upload(page, dialogue(3))
    run("sweep")
    assert (states(), study.dialogues.count()) == (["failed", "done"], 2)
    assert message in page("dialogues").text


def test_any_exception_fails_its_job_alone_and_the_job_can_be_started_again(page, monkeypatch):
    study = load(1)
    start_selection(study, actor=None)
    upload(page, dialogue(2))
    with monkeypatch.context() as broken:
        broken.setitem(jobs.RUNNERS, Job.Kind.SELECTION, lambda job: 1 / 0)
        run("run_jobs")
    assert states() == ["failed", "done"]
    assert "ZeroDivisionError" in page("overview").text
    page("dialogues_change", {"restart": Job.objects.get(state="failed").pk})
    run("run_jobs")
    assert states() == ["done", "done"]


def test_a_cancelled_upload_stores_nothing(page):
    study = load(1)
    upload(page, dialogue(2))
    page("dialogues_change", {"cancel": page("dialogues").one("[name=cancel]").get("value")})
    run("sweep")
    assert (states(), study.dialogues.count()) == (["cancelled"], 1)


def test_a_running_job_shows_its_progress_and_stops_at_the_step_after_a_cancel(page, monkeypatch):
    study = load(4)
    study.dialogues.update(awaits_selection=True, base_turn=None)
    monkeypatch.setattr(selection, "DIALOGUES_PER_STEP", 1)
    advance = jobs.advance

    def advance_and_cancel(job, steps):
        advance(job, steps)
        assert "1 of 4" in page("dialogues").text
        cancel_job(job)

    monkeypatch.setattr(jobs, "advance", advance_and_cancel)
    start_selection(study, actor=None)
    run("run_jobs")
    assert (states(), study.dialogues.filter(awaits_selection=True).count()) == (["cancelled"], 2)


def test_a_job_whose_process_keeps_dying_is_given_up():
    start_selection(load(1), actor=None)
    Job.objects.update(state="running", attempts=jobs.MOST_ATTEMPTS)
    run("run_jobs")
    assert "broke off" in Job.objects.get(state="failed").error

import json
import threading
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from benchmarks.every_action import actions_left_out
from collection.models import Heartbeat, Job
from collection.studies import selection
from collection.studies.jobs import cancel_job, start_selection
from reflect_site.actions import ACTIONS
from reflect_site.background import jobs
from reflect_site.services.waiting import waits_for
from tests.standins.chat import Chat
from tests.support.processes import wait_until
from tests.support.studies import dialogue, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def upload(page, record):
    page("upload", {"upload": "store", "source": SimpleUploadedFile("a.jsonl", json.dumps(record).encode())})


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
    assert "was not stored" in page("dialogues").text
    assert message in page("upload").text


def test_any_exception_fails_its_job_alone_and_the_job_can_be_started_again(page, monkeypatch):
    study = load(1)
    start_selection(study, actor=None)
    upload(page, dialogue(2))
    with monkeypatch.context() as broken:
        broken.setitem(jobs.RUNNERS, Job.Kind.SELECTION, lambda job: 1 / 0)
        run("run_jobs")
    assert states() == ["failed", "done"]
    assert "ZeroDivisionError" in page("overview").text
    page("job", {"restart": Job.objects.get(state="failed").pk})
    run("run_jobs")
    assert states() == ["done", "done"]


def test_a_cancelled_upload_stores_nothing(page):
    study = load(1)
    upload(page, dialogue(2))
    page("job", {"cancel": page("dialogues").one("[name=cancel]").get("value")})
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


def test_a_cancelled_job_no_longer_names_a_step():
    job = load(1).jobs.create(kind="upload", state="running", outcome="Checking the file.")
    cancel_job(job)
    assert Job.objects.get().outcome == ""


def test_a_job_whose_process_keeps_dying_is_given_up():
    start_selection(load(1), actor=None)
    Job.objects.update(state="running", attempts=jobs.MOST_ATTEMPTS)
    run("run_jobs")
    assert "broke off" in Job.objects.get(state="failed").error


def test_a_waiting_job_says_what_for_and_that_is_never_another_kind(page):
    study, other = load(1), load(1, name="other")
    job = study.jobs.create(kind="finetune")
    assert "It waits for background work to start." in page("overview").text
    Heartbeat.objects.create(pk=1, at=timezone.now() - timedelta(hours=1))
    assert waits_for(job).endswith(", so this can't start.")
    Heartbeat.objects.update(at=timezone.now())
    other.jobs.create(kind="label", state="running")
    assert waits_for(job) == "It starts in a few seconds."
    other.jobs.create(kind="finetune", state="running", done=1200, total=5000)
    assert "It waits for “Fine-tuning” in other, which is at 1,200 of 5,000." in page("runs").text
    assert waits_for(study.jobs.create(kind="finetune")).endswith("5,000, and for 1 more.")


def start_runs(*kinds):
    for number, kind in enumerate(kinds):
        study = load(2, name=f"{kind}{number}")
        asked = {"label": {"rubric": "grounding", "speaker": "Sam"}, "generate": {"style": "plain"}}[kind]
        study.jobs.create(kind=kind, arguments=asked | {"model": kind})


def states_by_kind():
    return sorted(Job.objects.values_list("kind", "state"))


def check_that_no_job_waits_for_another_kind(site, start, busy):
    """Leaves `busy` runs hanging at their first call, and has a run of another kind finish meanwhile."""
    with Chat() as chat:
        answer, released = chat.next_answer, threading.Event()
        chat.next_answer = lambda body: (body["model"] != "label" or released.wait(300)) and answer(body)
        site.env |= {"OPENAI_BASE_URL": chat.url, "OPENAI_API_KEY": chat.key, "REFLECT_SWEEP_SECONDS": "1"}
        site.call(f"{__name__}:start_runs", *["label"] * busy)
        start()
        hanging = [["label", "running"]] * busy
        try:
            wait_until(lambda: site.call(f"{__name__}:states_by_kind") == hanging, "the long runs")
            site.call(f"{__name__}:start_runs", "generate")
            wait_until(
                lambda: site.call(f"{__name__}:states_by_kind") == [["generate", "done"], *hanging],
                "the short run",
            )
        finally:
            released.set()


@pytest.mark.once
def test_a_short_job_does_not_wait_for_a_long_one_of_another_kind(site):
    check_that_no_job_waits_for_another_kind(site, site.serve, busy=1)


def test_the_benchmark_runs_every_action():
    assert actions_left_out(list(ACTIONS)) == set()
    assert actions_left_out([*ACTIONS, "new"]) == {"new"}

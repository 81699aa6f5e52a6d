"""A sweep that is late is a stall, and nothing slow makes it late."""

import threading
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from collection.models import Heartbeat
from collection.studies.jobs import start_selection
from reflect_site.background.sweep import background_sweep
from tests.support.people import answers
from tests.support.platforms import do_submission, launch_on, newest_study, participant, pass_time
from tests.support.processes import wait_until
from tests.support.studies import dialogue, join, launch, load, run, status, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)


def late():
    return [each for each in status()["stalls"] if each["code"] == "late_sweep"]


def last_swept(**ago):
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now() - timedelta(**ago)})


@pytest.mark.parametrize(("redis_url", "step"), [("", "reflect serve"), ("redis://x", "reflect rqworker")])
def test_a_close_that_no_sweep_carries_out_is_the_first_stall_everywhere(
    prolific, page, settings, redis_url, step
):
    load(2)
    launch_on("prolific", 1)
    run("close", "s")
    last_swept(seconds=60)
    assert late() == []
    last_swept(minutes=3)
    assert "reflect serve" in page("overview").one(".stall code").text
    settings.REDIS_URL = redis_url
    first = status()["stalls"][0]
    assert (first["code"], "Batch" in first["problem"], step in first["step"]) == ("late_sweep", True, True)
    assert f"! {first['problem']}\n  {first['step']}" in run("status", "s")[0]
    with pytest.raises(CommandError, match="1 check failed"):
        run("doctor", "--only", "worker")


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_new_launch_has_time_for_the_server_to_start(prolific, monkeypatch, has_run_before):
    if has_run_before:
        last_swept(days=3)
    load(2)
    run("launch", "s", "--stage", 1, "--channel", "prolific", "--reward", 1, "--yes")
    assert late() == []
    pass_time(monkeypatch, prolific, minutes=3)
    assert ("has not run since" if has_run_before else "has not been started") in late()[0]["problem"]


def test_a_link_waits_for_the_sweep_only_from_its_first_worker_to_its_last(prolific, monkeypatch):
    load(2)
    link = launch(1)
    pass_time(monkeypatch, prolific, hours=1)
    assert late() == []
    person = join(link, "ann")
    person.submit(answers())
    pass_time(monkeypatch, prolific, minutes=3)
    assert "not flagged" in late()[0]["problem"]
    person.work_to_the_end()
    assert late() == []


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_study_that_is_done_and_paid_needs_no_sweep(prolific, monkeypatch, is_closed):
    load(1)
    launch_on("prolific", 1, "--approve-after-hours", 0)
    do_submission(prolific, participant(1))
    if is_closed:
        run("close", "s")
        run("sweep")
    last_swept(seconds=0)
    pass_time(monkeypatch, prolific, days=1)
    assert late() == []


def test_a_server_that_stopped_under_an_open_link_is_a_stall(prolific, monkeypatch):
    load(1)
    launch(1)
    background_sweep()
    pass_time(monkeypatch, prolific, minutes=3)
    assert "has not run since" in late()[0]["problem"]
    background_sweep()
    assert late() == []


def test_a_job_that_nothing_starts_is_a_stall(prolific, monkeypatch):
    start_selection(load(1), actor=None)
    pass_time(monkeypatch, prolific, minutes=3)
    assert "jobs that wait" in late()[0]["problem"]
    run("run_jobs")
    assert late() == []


def test_a_slow_schedule_is_not_late(settings):
    settings.SWEEP_SECONDS = 300
    background_sweep()
    last_swept(minutes=6)
    assert "last ran" in run("doctor", "--only", "worker")[0]


@pytest.mark.once
def test_under_serve_a_platform_call_that_hangs_holds_up_no_other_batch(site, prolific):
    site.env |= {
        "REFLECT_PROLIFIC_URL": prolific.url,
        "REFLECT_PROLIFIC_TOKEN": prolific.token,
        "REFLECT_SWEEP_SECONDS": "1",
    }
    terms = ("--channel", "prolific", "--reward", 1, "--limit", 1)
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1), dialogue(2)]))
    for _ in range(2):
        site.launch(1, *terms)
    released, is_first = threading.Event(), threading.Lock()
    prolific.on_call = lambda call: call == "POST studies/" and is_first.acquire(False) and released.wait(60)
    try:
        site.serve()
        # The client would give up on the first call after 30 seconds.
        wait_until(lambda: prolific.studies and newest_study(prolific)["status"] == "ACTIVE", "a study", 25)
        assert [each["status"] for each in prolific.studies.values()] == ["UNPUBLISHED", "ACTIVE"]
    finally:
        released.set()

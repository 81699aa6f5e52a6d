from contextlib import closing

import pytest
from django.db import IntegrityError, connection
from django.db.models import F

from collection.batches.lifecycle import close_batch
from collection.models import Assignment, Batch, Inference, Task
from tests.support.people import Person, answers, responses
from tests.support.studies import (
    join,
    judge,
    launch,
    let_holds_run_out,
    load,
    needs_postgresql,
    ready_for_stage_2,
    run,
    status,
)

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def link():
    load(1)
    return launch(1)


def statuses():
    return dict(Assignment.objects.values_list("worker__platform_id", "status"))


def test_an_expired_hold_reopens_its_place_even_without_a_sweep(link):
    join(link, "ann")
    let_holds_run_out()
    assert join(link, "bob").page.stage == 1
    assert statuses() == {"ann": "expired", "bob": "held"}


def test_late_work_counts_while_its_place_is_free(link):
    ann = join(link, "ann")
    let_holds_run_out()
    assert "Expired 1 hold" in run("sweep")[0]
    assert "Time is up" in ann.reload().text
    ann.submit(answers())
    assert statuses() == {"ann": "counted"}


def test_late_work_whose_place_was_refilled_is_kept_as_surplus(link):
    ann = join(link, "ann")
    let_holds_run_out()
    bob = join(link, "bob")
    assert "submitted 1 task" in ann.submit(answers("ann")).text
    bob.submit(answers("bob"))
    assert statuses() == {"ann": "surplus", "bob": "counted"}
    assert Inference.objects.count() == 10
    assert status()["inferences"]["total"] == 5
    assert "sad bob" in join(launch(2), "cy").page.text


def test_a_surplus_vote_changes_no_verdict():
    link = ready_for_stage_2()
    late = join(link, "late")
    let_holds_run_out()
    run("sweep")
    for name in "abc":
        judge(link, name)
    late.submit(responses(objects_to=[1]))
    assert (status()["votes"], status()["objections"], status()["responses"]) == (15, 0, 15)


@pytest.mark.parametrize("again", [{}, answers("changed")])
def test_the_first_good_submission_stands(link, again):
    ann = join(link, "ann")
    url = ann.page.url
    ann.submit(answers())
    assert "submitted 1 task" in Person().request("post", url, again).text
    assert list(Inference.objects.order_by("pk").values_list("text", flat=True)) == list(answers().values())


def test_a_returned_task_goes_to_others_and_back_only_on_request():
    load(2)
    link = launch(1)
    ann = join(link, "ann")
    returned = ann.page.turns
    ann.press("Return this task")
    assert ann.press("Start the next task").turns != returned
    assert ann.submit(answers()).stage is None
    bob = join(link, "bob")
    assert bob.page.turns == returned
    bob.press("Return this task")
    ann.reload()
    assert ann.press("Take a task that I returned").turns == returned


def test_a_draft_outlives_a_reload_and_an_expired_hold(link):
    ann = join(link, "ann")
    ann.press("Save a draft", {"answer_1": "half a <thought>"})
    assert ann.reload().value("answer_1") == "half a <thought>"
    let_holds_run_out()
    join(link, "bob")
    way_back = join(link, "ann").page.link("Go back to your draft")
    assert ann.open(way_back).value("answer_1") == "half a <thought>"


def test_a_hold_can_be_submitted_after_its_batch_closes(link):
    ann = join(link, "ann")
    close_batch(Batch.objects.get(), actor=None)
    assert "has closed" in ann.submit(answers()).text
    assert statuses() == {"ann": "counted"}


def test_the_database_refuses_an_overfilled_task_and_a_second_hold():
    load(2)
    join(launch(1), "ann")
    with pytest.raises(IntegrityError):
        Task.objects.update(counted=F("places") + 1)
    second = Assignment.objects.get()
    second.pk, second.task = None, Task.objects.get(free_places=1)
    with pytest.raises(IntegrityError):
        second.save()


def test_a_returned_task_must_be_taken_again_before_it_is_submitted(link):
    ann = join(link, "ann")
    url = ann.page.url
    ann.press("Return this task")
    assert "You returned the task" in ann.request("post", url, answers()).text
    assert statuses() == {"ann": "returned"}
    assert ann.press("Take a task that I returned").value("answer_4") == "sad"


@pytest.mark.lab
@needs_postgresql
def test_a_claim_passes_over_a_locked_task_which_the_next_claim_then_gets():
    load(2)
    link, first = launch(1), Task.objects.order_by("pk").first()
    with closing(connection.copy()) as job:
        job.set_autocommit(False)
        job.cursor().execute("SELECT 1 FROM collection_task WHERE id = %s FOR UPDATE", [first.pk])
        assert join(link, "ann").page.turns[-1] == "I got job number 2."
    assert join(link, "bob").page.turns[-1] == "I got job number 1."

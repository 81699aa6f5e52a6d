"""Feedback from the queues: where it goes, what its writer is told, and taking it back."""

import pytest
from django.utils import timezone

from collection.models import Feedback, Inference, Response
from tests.review.pages import page_of
from tests.support.people import answers
from tests.support.platforms import do_hit, launch_on
from tests.support.studies import answer_one, finished_study, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def coach(decide):
    def coach(decision, **fields):
        return decide("reviewedinference", Inference.objects.earliest("pk"), decision, **fields).text

    return coach


@pytest.fixture
def ann():
    load(3)
    return answer_one(launch(1), "ann")


def test_undoing_a_decision_takes_its_feedback_back(ann, coach):
    assert "will see the feedback if they go on" in coach("drop: Odd", feedback="Say more")
    assert "Undone. The feedback is taken back." in coach("undo")
    assert "Say more" not in ann.press("Start the next task").text


def test_an_undo_says_that_the_worker_has_had_the_feedback(ann, coach):
    coach("drop: Odd", feedback="Say more")
    assert "Say more" in ann.press("Start the next task").text
    ann.submit(answers())
    assert "Undone. It is too late to take the feedback back (seen)." in coach("undo")
    assert Feedback.objects.count() == 1


def test_a_skip_sends_the_feedback_in_the_box(ann, coach):
    coach("skip", feedback="Say more")
    assert "Say more" in ann.press("Start the next task").text


def test_a_reason_never_goes_to_the_worker(ann, coach):
    assert "Write the feedback in the box first" in coach("feedback", reason="Probably a bot")
    assert not Feedback.objects.exists()


def test_feedback_is_neither_offered_nor_taken_for_work_from_a_file(decide, admin_client):
    finished_study(1)
    response = Response.objects.first()
    assert "Feedback for the worker" not in admin_client.get(page_of("reviewedresponse", response)).text
    assert "reach whoever wrote this" in decide("reviewedresponse", response, "feedback", feedback="Hm").text


def test_a_platforms_message_waits_for_an_undo_and_then_goes_for_good(mturk, coach):
    load(1)
    launch_on("mturk", 1, "--approve-after-hours", 0)
    do_hit(mturk, "AANN")
    run("sweep")
    assert "goes as a message in 5 minutes" in coach("drop: Odd", feedback="A slip")
    run("sweep")
    assert "The feedback is taken back." in coach("undo")
    coach("drop: Odd", feedback="Say more")
    Feedback.objects.update(message_waits_until=timezone.now())
    run("sweep")
    assert [text.splitlines()[-1] for _, text in mturk.messages] == ["Say more"]
    assert "too late to take the feedback back (delivered as a message)" in coach("undo")

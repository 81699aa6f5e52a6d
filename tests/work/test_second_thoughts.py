"""Reloads, Back, second tabs, and changes made while a page was open."""

import copy

import pytest
from django.utils import timezone

from collection.lib.text import direction_of
from collection.models import Assignment, Feedback, Inference, Response, Worker
from collection.workers.feedback import send_feedback
from reflect_site.services.erasure import erase_worker
from reflect_site.services.settings import apply_settings
from tests.support.people import Person, answers, responses
from tests.support.rules import check_rules
from tests.support.studies import finished_study, join, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_wrong_answer_counts_once_however_often_it_is_sent():
    study = load(1)
    apply_settings(
        study,
        {"checks": [{"stage": 1, "text": "Who?", "right_answer": "Me", "wrong_answers": ["You"]}]},
        actor=None,
    )
    person = Person()
    person.open(f"{launch(1, '--completion-code', 'C0DE')}?worker=ann")
    wrong = {"consent": "on", f"check_{study.check_questions.get().pk}": "You"}
    for _ in range(3):
        again = copy.copy(person)
        assert "one more try" in again.press("Start", wrong).one("[autofocus]").text_content()
    barred = again.press("Start", wrong).text
    assert "isn't a match" in barred
    assert "no pay, credit or completion code" in barred
    assert "return or cancel this study" in barred


def test_a_second_submission_says_that_the_first_stands():
    load(2)
    tab = join(launch(1), "ann")
    copy.copy(tab).submit(answers())
    repeated, changed = copy.copy(tab).submit(answers()), copy.copy(tab).submit(answers("mended"))
    assert (repeated.stage, "first submission stands" in repeated.text) == (1, True)
    assert "first submission stands" in changed.text
    assert "proud mended" in changed.text
    assert "so it was not returned" in tab.press("Return this task").text
    assert Inference.objects.latest("pk").text == "proud"


def test_submitting_a_returned_task_says_so_and_keeps_the_text():
    load(1)
    tab = join(launch(1), "ann")
    copy.copy(tab).press("Return this task")
    shown = tab.submit(answers()).text
    assert "returned the task, and that stands" in shown
    assert "kind and patient" in shown


def test_a_pause_does_not_end_a_panel_visit():
    load(2)
    person = join(launch(1, "--tasks-per-visit", 2, "--completion-code", "C0DE"), "ann")
    run("pause", "s")
    assert "is paused" in person.submit(answers()).text
    assert "isn't complete yet" in person.page.text
    assert person.page.one("[name=finish]") is None
    assert "C0DE" not in person.request("post", person.page.url, {"finish": 1}).text
    run("resume", "s")
    person.reload()
    person.press("Start the next task")
    assert "C0DE" in person.submit(answers("two")).text


@pytest.mark.parametrize("submits", [False, True])
def test_a_task_whose_writer_is_erased_is_withdrawn_with_its_pay(admin_user, submits):
    judge = join(ready_for_stage_2(1, "--reward", "0.50"), "bob")
    erase_worker(Worker.objects.get(platform_id="writer"), actor=admin_user)
    shown = judge.submit(responses()) if submits else judge.reload()
    assert "That task was withdrawn" in shown.text
    assert "bob,1,0.50" in run("owed", "s")[0]
    assert not Response.objects.exists()
    check_rules("s")


def test_a_task_that_a_restore_has_lost_keeps_its_text_on_the_page():
    load(1)
    person = join(launch(1), "ann")
    Assignment.objects.all().delete()
    assert "They had a long week." in person.submit(answers()).text


def test_an_empty_rating_form_names_each_criterion():
    finished_study(1)
    rater = join(run("rate", "s")[0].splitlines()[-1], "rae")
    problems = [each.text for each in rater.submit({}).tree.cssselect("[role=alert] li a")]
    assert len(set(problems)) == len(problems) == 6


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("iPhone الجديد وصل اليوم", "rtl"),
        ("مرحبا means hello in Arabic", "ltr"),
        ("123", "ltr"),
        ("Zoë", "ltr"),
    ],
)
def test_a_turn_runs_the_way_of_most_of_its_words(text, direction):
    assert direction_of(text) == direction


def test_closing_a_paused_batch_lets_a_panel_worker_finish():
    load(2)
    person = join(launch(1, "--tasks-per-visit", 2, "--completion-code", "C0DE"), "ann")
    run("pause", "s")
    person.submit(answers())
    run("close", "s")
    person.reload()
    assert "C0DE" in person.press("Finish").text


def test_a_workers_earnings_are_the_studys_total():
    load(3)
    join(launch(1, "--reward", "0.50"), "ann").submit_and_stop(answers())
    run("close", "s")
    again = join(launch(1, "--reward", "0.75"), "ann")
    assert "submitted 2 tasks and earned $1.25" in again.submit_and_stop(answers("two")).text


def test_feedback_reaches_a_worker_who_has_no_next_task(admin_user):
    load(1)
    ann = join(launch(1), "ann")
    ann.submit(answers())
    send_feedback(Inference.objects.first(), "Say a little more.", actor=admin_user)
    for _ in range(2):
        assert "Say a little more." in ann.reload().text
    assert Feedback.objects.get().seen_at
    assert "Say a little more." in join(launch(2), "ann").page.text


def test_feedback_seen_between_tasks_still_heads_the_next_and_then_goes(admin_user):
    load(3)
    ann = join(launch(1), "ann")
    ann.submit_and_stop(answers())
    send_feedback(Inference.objects.first(), "Say a little more.", actor=admin_user)
    assert "Say a little more." in ann.reload().text
    assert "Say a little more." in ann.press("Start the next task").text
    assert "Say a little more." not in ann.submit_and_stop(answers("two")).text


def test_an_erased_worker_with_a_hold_is_told_so_and_not_that_their_answers_are_saved():
    load(2)
    ann = join(launch(1, "--reward", "1"), "ann")
    ann.submit(answers())
    Worker.objects.update(erased_at=timezone.now())  # An erasure begins so, and ends the hold later.
    shown = ann.reload().text
    assert ("You have left this study" in shown, "earned $1.00" in shown) == (True, True)
    assert "Your answers are saved" not in shown


def test_returning_every_other_task_earns_no_completion_code():
    load(2)
    person = join(launch(1, "--tasks-per-visit", 2, "--completion-code", "C0DE"), "ann")
    person.submit(answers())
    assert person.press("Return this task").one("[name=finish]") is None
    assert "C0DE" not in person.request("post", person.page.url, {"finish": 1}).text
    person.press("Take a task that I returned")
    assert "C0DE" in person.submit(answers("two")).text

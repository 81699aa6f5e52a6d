"""Reloads, Back, second tabs, and changes made while a page was open."""

import copy

import pytest

from collection.lib.text import direction_of
from collection.models import Assignment, Inference, Response, Worker
from reflect_site.services.erasure import erase_worker
from reflect_site.services.settings import apply_settings
from tests.support.people import Person, answers, responses
from tests.support.rules import check_rules
from tests.support.studies import finished_study, join, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_wrong_answer_counts_once_however_often_it_is_sent():
    study = load(1)
    apply_settings(
        study, {"checks": [{"stage": 1, "text": "Who?", "right_answer": "Me", "wrong_answers": ["You"]}]}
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
    assert "C0DE" not in person.page.text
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

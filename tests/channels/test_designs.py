"""Conditions, several sets of inferences and several cuts, on each platform."""

import random
import re

import pytest

from collection.models import Assignment, Batch, Study, Visit
from collection.pay.budget import set_budget
from collection.workers.exclusion import leave_out, leave_out_visit
from tests.support.designs import WITH_A_CONTROL, condition_of, designed, fill_stage_2, redesign
from tests.support.people import INFERENCES, Person, responses
from tests.support.platforms import (
    accept_hit,
    assert_ledger_matches,
    do_hit,
    hand_back,
    launch_on,
    newest_study,
    participant,
    pass_time,
    start_submission,
)
from tests.support.rules import check_conditions, check_places
from tests.support.studies import dialogue, join, launch, load, run, status

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.long]
AT_ONCE = ("--approve-after-hours", 0)
TURNS = ["I have news.", "Do tell.", "I got the job.", "The secret reply!", "I start in May.", "So soon?"]


def written(count, **settings):
    load(count)
    redesign(**{"conditions": WITH_A_CONTROL, "votes_required": 2, "planted_percent": 0} | settings)
    join(launch(1), "writer").work_to_the_end()


def with_cuts(count):
    turns = ([f"{turn} ({n})" for turn in TURNS] for n in range(count))
    load([dialogue(n, turns=own, base_turn=[1, 3, 5]) for n, own in enumerate(turns)])


def paid_batch():
    return Batch.objects.filter(reward_cents__gt=0).latest("pk")


def assert_all_done_and_none_wasted():
    study = Study.objects.get()
    work = list(Assignment.objects.select_related("task", "worker", "instructions"))
    check_places(study, work)
    check_conditions(study, work)
    assert all(task.counted == task.places for task in paid_batch().tasks.all())
    assert not Assignment.objects.filter(status="surplus").exists()


def units_in(quote):
    return int(re.search(r"for (\d+) (visit|assignment)", quote)[1])


def fill_prolific(prolific, first=1):
    """Takes every place at once, and has the participants work in turns. Returns how many came."""
    number = first
    while True:
        arrived = []
        while prolific.has_place(newest_study(prolific)["id"], participant(number)):
            arrived.append(start_submission(prolific, participant(number)))
            number += 1
        if not arrived:
            return number - first
        while at_work := [person for _, person in arrived if person.page.stage]:
            for person in at_work:
                person.submit(answers_for(person))
        for submission_id, person in arrived:
            prolific.complete(submission_id, person.page.link("Return to Prolific").rpartition("cc=")[2])
        run("sweep")


def answers_for(person):
    return responses() if person.page.stage == 2 else {f"answer_{n + 1}": INFERENCES[n] for n in range(5)}


def test_prolific_recruits_different_people_for_each_condition(prolific):
    written(2)
    quote = launch_on("prolific", 2, *AT_ONCE)
    assert (units_in(quote), paid_batch().terms.tasks_per_visit) == (4, 2)
    assert newest_study(prolific)["total_available_places"] == 4
    assert not re.search("reflex|read into|inference", str(newest_study(prolific)["description"]))
    assert fill_prolific(prolific) == 4
    assert set(paid_batch().visits.values_list("tasks_done", flat=True)) == {2}
    assert_all_done_and_none_wasted()
    assert_ledger_matches(prolific)


def test_prolific_is_quoted_both_conditions_before_their_tasks_exist(prolific):
    load(3)
    redesign(conditions=WITH_A_CONTROL, votes_required=1)
    assert units_in(launch_on("prolific", 2, "--tasks-per-visit", 2)) == 4  # Two visits each, and not three.


def test_reopened_places_on_prolific_go_to_the_conditions_that_lack_people(prolific):
    written(2)
    launch_on("prolific", 2, *AT_ONCE)
    fill_prolific(prolific)
    for condition in ("reflect", "reflex"):
        visit = paid_batch().visits.filter(worker__condition=condition).first()
        leave_out_visit(visit, actor=None, reason="Careless")
    run("sweep")
    assert newest_study(prolific)["total_available_places"] == 4
    assert units_in(launch_on("prolific", 2, "--fill-gaps")) == 2
    assert fill_prolific(prolific, first=10) == 2
    assert_all_done_and_none_wasted()


@pytest.mark.parametrize("has_check", [False, True])
def test_a_recruit_joins_the_larger_condition_once_the_smaller_has_its_people(prolific, has_check):
    written(2, votes_required=3)
    link, work = launch(2), Assignment.objects.filter(task__stage=2)
    for number in range(9):  # Each control does one task, so there are six of them to the other's three.
        person = join(link, f"w{number}")
        is_control = condition_of(f"w{number}") == "reflex"
        person.submit_and_stop(responses()) if is_control else person.work_to_the_end()
    run("close", "s")
    for task in Study.objects.get().tasks.filter(stage=2):
        leave_out(work.filter(task=task).earliest("pk"), actor=None, reason="Careless")
    if has_check:
        Study.objects.get().check_questions.create(
            stage=2, text="Ready?", right_answer="Yes", wrong_answers="No"
        )
    assert units_in(launch_on("prolific", 2)) == 2
    for number in (1, 2):
        start_submission(prolific, participant(number))
    assert {condition_of(participant(1)), condition_of(participant(2))} == {"reflect", "reflex"}


def test_a_new_prolific_batch_pays_only_for_the_condition_that_lacks_work(prolific):
    written(2)
    link = launch(2)
    for name in ("ann", "bob", "cy"):
        join(link, name).work_to_the_end(name)
    run("close", "s")
    assert units_in(launch_on("prolific", 2)) == 1
    assert fill_prolific(prolific) == 1
    assert_all_done_and_none_wasted()


@pytest.mark.parametrize("cuts", [False, True])
def test_prolific_fills_sets_and_cuts_within_its_quote(prolific, cuts):
    with_cuts(1) if cuts else load(3)
    redesign(inferences_per_question=2)
    quoted = units_in(launch_on("prolific", 1, "--tasks-per-visit", 2, *AT_ONCE))
    assert 3 <= fill_prolific(prolific) <= quoted == 5
    assert_all_done_and_none_wasted()


def test_prolific_has_a_writer_for_each_gap_in_one_context(prolific):
    link = designed(1, inferences_per_question=2, votes_required=1, planted_percent=0)
    fill_stage_2(link, objects_to=[1])
    assert units_in(launch_on("prolific", 1, "--fill-gaps")) == fill_prolific(prolific) == 2
    assert_all_done_and_none_wasted()


def assignments_on(mturk):
    return sum(each["MaxAssignments"] for each in mturk.hits.values())


def test_mturk_hits_and_previews_are_the_same_for_every_condition(mturk):
    written(2)
    assert units_in(launch_on("mturk", 2)) == assignments_on(mturk) == 8
    previews = [Person().open(mturk.preview_url(hit)) for hit in mturk.hits]
    assert (
        len({page.text for page in previews}) == len({each["HITTypeId"] for each in mturk.hits.values()}) == 1
    )
    pages = [previews[0], Person().request("post", previews[0].url, {})]
    assert not any(re.search(f"{INFERENCES[0]}|plausible_|job number|reflex", page.html) for page in pages)


def test_mturk_fills_every_condition_whichever_hits_are_chosen(mturk):
    written(2)
    launch_on("mturk", 2, *AT_ONCE)
    chance, workers = random.Random(1), [f"AW{number}" for number in range(5)]
    for _ in range(3):
        at_work = []
        for name in (each for each in workers if mturk.available(each)):
            person = accept_hit(mturk, name, hit := chance.choice(mturk.available(name)))
            if "Welcome back" in person.page.text:
                person.press("Start")
            at_work.append(person) if person.page.stage else mturk.give_back(hit, name)
        for person in at_work:
            person.work_to_the_end()
            hand_back(mturk, person)
        run("sweep")
    assert_all_done_and_none_wasted()
    assert (assignments_on(mturk), len(mturk.paid)) == (8, 8)
    assert status()["spending"]["committed_cents"] == 8 * 60
    assert_ledger_matches(mturk)


def test_returning_a_hit_gives_no_second_draw(mturk):
    written(2)
    launch_on("mturk", 2)
    seen = set()
    for hit in list(mturk.hits)[:4]:
        seen.add("plausible_1" in accept_hit(mturk, "AANN", hit).page.html)
        mturk.give_back(hit, "AANN")
    assert seen == {condition_of("AANN") == "reflect"}


def test_two_open_hits_never_pay_for_one_task_twice(mturk):
    written(2)
    launch_on("mturk", 2)
    first, second = (accept_hit(mturk, "AANN", hit) for hit in list(mturk.hits)[:2])
    assert "can no longer be submitted" in first.reload().text
    second.submit(responses())
    refused = first.submit(responses("again"))
    assert "part 1 again" in refused.html
    assert refused.one("[data-hand-back]") is None
    assert Assignment.objects.filter(task__stage=2).exclude(submitted_at=None).count() == 1


def test_the_place_of_a_returned_hit_is_filled_for_no_more_money(mturk, monkeypatch):
    written(1, votes_required=1)
    launch_on("mturk", 2, *AT_ONCE)
    accept_hit(mturk, "AANN", hit := next(iter(mturk.hits)))
    mturk.give_back(hit, "AANN")
    do_hit(mturk, "ABOB")
    early = accept_hit(mturk, "ACY")
    assert "Every task is taken" in early.page.text
    pass_time(monkeypatch, mturk, hours=1)
    run("sweep")
    do_hit(mturk, "ACY")
    assert condition_of("ACY") == condition_of("AANN")
    assert (assignments_on(mturk), len(mturk.paid)) == (2, 2)
    assert_all_done_and_none_wasted()


def test_a_reopened_place_gets_a_ticket_only_with_money_for_it(mturk):
    written(1, votes_required=1)
    launch_on("mturk", 2, *AT_ONCE)
    do_hit(mturk, "AANN")
    leave_out_visit(do_hit(mturk, "ABOB"), actor=None, reason="Careless")
    run("sweep")
    assert (assignments_on(mturk), paid_batch().lacks_cents) == (2, 60)
    set_budget(Study.objects.get(), 180)
    run("sweep")
    do_hit(mturk, "ACY")
    assert (assignments_on(mturk), condition_of("ACY")) == (3, condition_of("ABOB"))
    assert_all_done_and_none_wasted()


def test_tickets_for_withdrawn_tasks_expire_and_come_back_with_their_replacements(mturk):
    written(1)
    launch_on("mturk", 2)
    leave_out_visit(Visit.objects.get(), actor=None, reason="Careless")
    run("sweep")
    assert mturk.available("AANN") == []
    join(launch(1), "another").work_to_the_end()
    run("sweep")
    assert (len(mturk.available("AANN")), assignments_on(mturk)) == (4, 4)


def test_mturk_gives_cuts_shortest_first_and_previews_none(mturk):
    with_cuts(1)
    redesign(inferences_per_question=2)
    assert units_in(launch_on("mturk", 1, *AT_ONCE)) == assignments_on(mturk) == 6
    assert not any(TURNS[0] in Person().open(mturk.preview_url(hit)).text for hit in mturk.hits)
    for name in ("AANN", "ABOB"):
        lengths = []
        for hit in mturk.available(name)[:-4:-1]:
            person = accept_hit(mturk, name, hit)
            lengths.append(len(person.page.turns))
            person.work_to_the_end(name)
            hand_back(mturk, person)
        assert lengths == [1, 3, 5]
    run("sweep")
    assert_all_done_and_none_wasted()


def test_a_stage_1_hit_has_an_assignment_for_each_set(mturk):
    load(1)
    redesign(inferences_per_question=2, conditions=WITH_A_CONTROL)
    launch_on("mturk", 1)
    assert units_in(launch_on("mturk", 2)) == 12
    assert "job number" not in Person().open(mturk.preview_url(next(iter(mturk.hits)))).text
    for name in ("AANN", "ABOB"):
        do_hit(mturk, name)
    assert [each["MaxAssignments"] for each in mturk.hits.values()] == [2, *[1] * 12]

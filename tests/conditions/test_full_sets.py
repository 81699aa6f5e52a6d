"""Every condition, and every set of inferences, is quoted, collected and mended in full."""

from collections import Counter

import pytest
from django.core.management import CommandError

from collection.models import Assignment, Inference, PlantedCheck, Response, Study, Task
from collection.workers.exclusion import leave_out, take_back_in
from evaluation.ratings.systems import responses_of
from quality.review.decisions import drop_response
from quality.verdicts import exported_responses, inferences_of
from reflect_site.services.stalls import contexts_to_launch
from tests.support.designs import WITH_A_CONTROL, condition_of, controlled, designed, fill_stage_2, redesign
from tests.support.people import answers, responses
from tests.support.rules import check_rules
from tests.support.studies import answer_one, dialogue, join, launch, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
TWO_WORDINGS = [{"name": "short", "wording": {"stage_2": "Keep it short."}}, {"name": "usual"}]


def replies_by(*fields):
    paths = [f"assignment__task__{field}" for field in fields]
    return Counter(exported_responses(Study.objects.get()).values_list(*paths))


def test_the_quote_is_what_a_whole_study_of_conditions_and_sets_costs():
    load(3)
    redesign(conditions=WITH_A_CONTROL, inferences_per_question=2, votes_required=2)
    quote, notes = run("launch", "s", "--stage", "both", "--reward", "0.10", "--limit", 2, "--yes")
    assert "2, with 4 assignments" in quote
    assert "8, with 16 assignments" in quote
    assert "reflect, reflex" in quote
    assert "limit the tasks in a visit" in notes
    first, second = (each["url"] for each in status()["batches"])
    assert [join(first, name).work_to_the_end(name) for name in "abc"] == [2, 2, 0]
    fill_stage_2(second)
    assert list(replies_by("dialogue", "part", "condition").values()) == [10] * 8
    assert Assignment.objects.count() == 20
    assert [each["status"] for each in status()["batches"]] == ["finished"] * 2
    check_rules("s")


def test_conditions_can_be_added_once_stage_1_is_done():
    load(2)
    join(launch(1), "writer").work_to_the_end()
    redesign(conditions=[*TWO_WORDINGS, {"name": "none", "inferences": False}])
    redesign(conditions=WITH_A_CONTROL)
    assert fill_stage_2(launch(2)) == 6
    assert replies_by("condition") == {("reflect",): 30, ("reflex",): 30}
    check_rules("s")


def test_the_votes_of_all_conditions_that_show_an_inference_decide_on_it():
    link, study = designed(1, conditions=TWO_WORDINGS, votes_required=2), Study.objects.get()
    verdicts = []
    for name in "abcd":
        person = join(link, name)
        assert ("Keep it short." in person.page.text) == (condition_of(name) == "short")
        person.submit(responses(name))
        verdicts.append({each.verdict for each in inferences_of(study)})
    assert verdicts == [{"undecided"}] * 2 + [{"kept"}] * 2


def test_a_planted_check_is_never_an_inference_that_the_worker_may_yet_judge():
    link = designed(9, conditions=[*TWO_WORDINGS, WITH_A_CONTROL[1]], votes_required=1, planted_percent=100)
    assert fill_stage_2(link) == 3
    assert list(replies_by("condition").values()) == [45] * 3
    assert PlantedCheck.objects.exclude(inference=None)
    shown = Counter(Assignment.objects.exclude(planted=None).values_list("task__condition", flat=True))
    assert shown == {"short": 9, "usual": 9}


def test_gaps_are_filled_in_the_set_and_the_condition_that_have_them(admin_user):
    link = controlled(1, inferences_per_question=2, votes_required=1)
    for name in "ab":
        person = join(link, name)
        while person.page.stage:
            person.submit(responses(person.page.url, objects_to=[1] * ("by writer 1" in person.page.text)))
    drop_response(Response.objects.filter(box=2).first(), actor=admin_user, reason="Harmful")
    quote = run("launch", "s", "--stage", "both", "--fill-gaps", "--yes")[0]
    assert "1, with 1 assignment" in quote
    assert "2, with 2 assignments" in quote
    first, second = (each["url"] for each in status()["batches"][2:])
    assert not join(first, "writer0").page.stage
    join(first, "newcomer").submit({"answer_1": "ambitious"})
    assert Inference.objects.get(text="ambitious").assignment.set_number == 1
    assert fill_stage_2(second, "late") == 2
    assert list(replies_by("part", "condition").values()) == [5] * 4
    with pytest.raises(CommandError, match="no Stage 1 gaps"):
        launch("both", "--fill-gaps")


def test_a_controls_replies_outlast_the_stage_1_work_that_is_left_out(admin_user):
    fill_stage_2(link := controlled(1, votes_required=1))
    leave_out(Assignment.objects.get(task__stage=1), actor=admin_user, reason="Careless")
    assert replies_by("condition") == {("reflex",): 5}
    answer_one(launch(1), "second writer")
    assert fill_stage_2(link, "late") == 1
    assert replies_by("condition") == {("reflect",): 5, ("reflex",): 5}
    check_rules("s")


def test_work_that_is_taken_back_in_gets_the_set_that_is_free(admin_user):
    fill_stage_2(designed(1, inferences_per_question=2, votes_required=1))
    first, second = Assignment.objects.filter(task__stage=1).order_by("set_number")
    for work in (second, first):
        leave_out(work, actor=admin_user, reason="Careless")
    answer_one(launch(1), "third writer")
    take_back_in(first, actor=admin_user)
    shown = Task.objects.filter(stage=2, withdrawn=False).values_list("part", "source__worker__platform_id")
    assert sorted(shown) == [(0, "third writer"), (1, "writer0")]
    check_rules("s")


def test_a_judge_meets_every_context_before_a_second_set_of_one():
    load(3)
    redesign(inferences_per_question=2)
    writers = [join(launch(1), name) for name in "ab"]
    for turn in range(6):
        writers[turn % 2].submit(answers(f"number {turn}"))
    person, seen = join(launch(2), "judge"), []
    while person.page.stage:
        seen.append(person.page.turns[0])
        person.submit(responses(person.page.url))
    assert (len(set(seen[:3])), len(seen)) == (3, 6)


def test_replies_that_fill_gaps_are_in_the_data_set_and_not_in_the_comparison():
    fill_stage_2(controlled(1, votes_required=1), objects_to=[1, 2])
    join(launch(1, "--fill-gaps"), "second writer").work_to_the_end("again")
    assert fill_stage_2(launch(2, "--fill-gaps"), "late") == 1
    assert replies_by("condition") == {("reflect",): 5, ("reflex",): 5}
    compared = [responses_of(Study.objects.get(), name) for name in ("reflect", "reflex")]
    assert [(each.count(), each.filter(text__contains="late").count()) for each in compared] == [(5, 0)] * 2


@pytest.mark.parametrize("is_early", [True, False])
def test_a_limit_takes_whole_contexts(is_early):
    load(4)
    study, link = redesign(conditions=WITH_A_CONTROL, inferences_per_question=2), launch(1)
    if is_early:
        launch(2, "--limit", 2)
    join(link, "a").work_to_the_end("first")
    join(link, "b").work_to_the_end("second")
    if not is_early:
        assert contexts_to_launch(study, 2) == 4
        launch(2, "--limit", 2)
    offered = Counter(study.tasks.filter(stage=2).exclude(batch=None).values_list("dialogue__public_id"))
    assert offered == {("d1",): 4, ("d2",): 4}
    assert contexts_to_launch(study, 2) == 2


def test_a_limited_relaunch_offers_what_one_context_lacks_and_splits_no_other():
    link = controlled(2, votes_required=1)
    join(link, "a").submit_and_stop(responses())
    run("close", "s", "--stage", 2)
    assert "1, with 1 assignment" in run("launch", "s", "--stage", 2, "--limit", 1)[0]
    assert [task.dialogue.public_id for task in Task.objects.filter(stage=2).exclude(batch=None)] == ["d1"]


def test_a_worker_who_waits_for_stage_1_is_not_told_what_for():
    load(2)
    redesign(conditions=WITH_A_CONTROL)
    launch(1)
    text = join(launch(2), "early").page.text
    assert ("on their way" in text, "other people" in text) == (True, False)


def test_with_cuts_too_a_judge_meets_every_context_before_a_second_set_of_one():
    load([dialogue(number, base_turn=[1, 3]) for number in (1, 2)])
    redesign(inferences_per_question=2)
    for name in "ab":
        join(launch(1), name).work_to_the_end(name)
    person, seen = join(launch(2), "judge"), []
    while person.page.stage:
        seen.append(tuple(person.page.turns))
        person.submit(responses(person.page.url))
    assert len(set(seen[:4])) == 4

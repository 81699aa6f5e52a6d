"""Every condition, and every set of inferences, is quoted, collected and mended in full."""

from collections import Counter

import pytest
from django.core.management import CommandError

from collection.models import Assignment, Inference, PlantedCheck, Response, Study, Task
from collection.workers.exclusion import leave_out, take_back_in
from quality.review.decisions import drop_response
from quality.verdicts import exported_responses, inferences_of
from tests.support.designs import WITH_A_CONTROL, condition_of, controlled, designed, fill_stage_2, redesign
from tests.support.people import answers, responses
from tests.support.rules import check_rules
from tests.support.studies import answer_one, join, launch, load, run, status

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

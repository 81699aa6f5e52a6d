"""Finished work in a study with cuts, several sets of inferences, or conditions."""

import pytest
from django.core.management import CommandError

from collection.models import Inference, Response, Study, Task
from tests.support.cuts import rows, talk
from tests.support.designs import WITH_A_CONTROL, controlled, designed, fill_stage_2, redesign
from tests.support.rules import check_rules
from tests.support.studies import export, load

pytestmark = pytest.mark.django_db(transaction=True)
QUESTIONS = range(1, 6)


def written(writer, **fields):
    answers = {f"answer_{n}": f"Thought {n} by {writer}" for n in QUESTIONS}
    return {"id": "d1", "worker": writer} | answers | fields


def judged(judge, writer=None, **fields):
    shown = {f"inference_{n}": f"Thought {n} by {writer}" for n in QUESTIONS if writer}
    return (
        {"id": "d1", "worker": judge} | {f"response_{n}": f"On {writer}" for n in QUESTIONS} | shown | fields
    )


@pytest.mark.long
def test_the_reflect_export_loads_again_with_its_cuts_and_sets():
    link = designed(
        [talk(1, base_turn=[1, 5]), talk(2, base_turn=3)], inferences_per_question=2, votes_required=1
    )
    fill_stage_2(link)
    exported = export()
    assert len(exported) == 6
    for name in ("copy", "copy", "s"):
        load(exported, name=name)
        assert export(name=name) == exported
        check_rules(name)
    assert rows("copy") == rows("s")
    assert Study.objects.get(name="copy").inferences_per_question == 2
    load([{key: value for key, value in exported[-2].items() if key != "set"}], name="plain")
    with pytest.raises(CommandError, match="has 2 inferences for each question, but the study has 1"):
        load(exported, name="plain")


def test_results_fill_the_sets_and_are_matched_to_the_set_that_was_shown():
    load(1)
    redesign(inferences_per_question=2)
    load([written("ann"), written("bo"), written("cy")], "--stage", 1)
    assert status_of_sets() == [(0, "ann"), (1, "bo")]
    with pytest.raises(CommandError, match="several sets of inferences"):
        load([judged("di")], "--stage", 2)
    for _ in range(2):
        load([judged("di", "bo"), judged("ed", "ann")], "--stage", 2)
    found = Response.objects.values_list("inference__assignment__worker__platform_id", "text")
    assert sorted(found) == [("ann", "On ann")] * 5 + [("bo", "On bo")] * 5
    check_rules("s")


def status_of_sets():
    return list(
        Task.objects.filter(stage=2).order_by("pk").values_list("part", "source__worker__platform_id")
    )


def test_stage_2_results_alone_imply_a_set_for_each_different_inference():
    load(1)
    redesign(inferences_per_question=2)
    load([judged("di", "bo"), judged("ed", "ann"), judged("flo", "bo")], "--stage", 2)
    assert list(Task.objects.filter(stage=2).order_by("part").values_list("counted", flat=True)) == [2, 1]
    check_rules("s")


def test_loaded_stage_1_feeds_every_condition_and_loaded_stage_2_is_refused():
    load(1)
    redesign(conditions=WITH_A_CONTROL)
    load([written("ann")], "--stage", 1)
    assert status_of_sets() == [(0, "ann"), (0, None)]
    with pytest.raises(CommandError, match="never drawn"):
        load([judged("di", "ann")], "--stage", 2)
    check_rules("s")


@pytest.mark.long
def test_an_export_with_conditions_is_refused_and_not_pooled():
    fill_stage_2(controlled(votes_required=1))
    with pytest.raises(CommandError, match="from a study with conditions"):
        load(export(), name="copy")


def test_results_land_on_the_cut_that_was_shown():
    load([talk(1, base_turn=[1, 3])])
    shown = {"id": "", "speaker": "Sam", "turns": talk(1)["turns"][:3]}
    load([written("ann", **shown), written("bo", base_turn=5), written("cy")], "--stage", 1)
    found = Inference.objects.values_list("assignment__worker__platform_id", "dialogue__public_id")
    assert set(found) == {("ann", "d1@3"), ("bo", "d1@5"), ("cy", "d1")}

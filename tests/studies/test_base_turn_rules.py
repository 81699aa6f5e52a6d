"""Base turns that a rule sets, and setting them again."""

import pytest

from collection.studies.selection import override_base_turn
from tests.support.labels import log_records
from tests.support.studies import join, launch, load, run, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)


def base_turns(study):
    return list(study.dialogues.order_by("pk").values_list("base_turn", flat=True))


def test_a_rule_is_applied_again_except_where_a_turn_was_seen_or_chosen(tmp_path):
    study = load(records := log_records(3))
    loaded = run("load", "s", write_jsonl(tmp_path / "d.jsonl", records), "--base-turn", "first")[0]
    assert "Added a base turn to 3 stored dialogues" in loaded
    join(launch(1), "ann")
    seen = study.tasks.get(assignments__isnull=False).dialogue
    chosen, free = study.dialogues.exclude(pk=seen.pk)
    override_base_turn(chosen, 2, actor=None)

    def turns():
        return [study.dialogues.get(pk=each.pk).base_turn for each in (seen, chosen, free)]

    assert "add --redo" in run("select", "s", "--base-turn", "last")[1]
    assert turns() == [1, 2, 1]
    assert "Set 1 base turn." in run("select", "s", "--base-turn", "last", "--redo")[0]
    assert turns() == [1, 2, 3]
    run("select", "s", "--base-turn", "none", "--redo")
    assert turns() == [1, 2, None]
    assert (study.tasks.count(), study.batches.get().capacity) == (2, 2)


def test_a_dialogue_that_loses_its_base_turn_keeps_its_labelling_tasks():
    study = load(log_records(1))
    run("select", "s", "--base-turn", "first")
    run("rate", "s", "--rubric", "rifts")
    tasks = study.tasks.count()
    run("select", "s", "--base-turn", "none", "--redo")
    assert (base_turns(study), study.tasks.count()) == ([None], tasks)
    assert tasks

"""Nobody is shown a shorter cut after a longer one, and nothing learned from one cut is tested on another."""

from collections import Counter

import pytest

import reflect
from evaluation.draws import drawn_ids
from evaluation.models import Item, Output
from quality.export.splits import dialogues_met_in, splits, twin_keys
from tests.support.cuts import talk
from tests.support.labels import COUNSELLING, load_labels
from tests.support.people import answers, responses
from tests.support.studies import join, launch, let_holds_run_out, load, ready_for_stage_2, run, write_jsonl

pytestmark = pytest.mark.django_db
ALL = ("--base-turn", "all")


def lengths_shown(person):
    lengths = []
    while person.page.stage:
        lengths.append(len(person.page.turns))
        assert f"Line {lengths[-1] + 1} " not in person.page.html
        person.submit(answers() if person.page.stage == 1 else responses())
    return lengths


def go_on(person):
    if "Start the next task" in person.page.html:
        person.press("Start the next task")
    return person


def test_a_worker_gets_the_shortest_first_even_if_it_was_stored_last():
    load([talk(1, base_turn=3)]), load([talk(1)], *ALL)
    assert lengths_shown(join(launch(1), "ann")) == [1, 3, 5]


def test_a_shorter_cut_that_comes_free_goes_to_someone_who_has_seen_no_longer_one():
    load([talk(1)], *ALL)
    link = launch(1)
    join(link, "ann")
    bo = join(link, "bo")
    bo.submit_and_stop(answers())
    let_holds_run_out(past_the_grace=True), run("sweep")
    assert lengths_shown(go_on(bo)) == [5]
    assert lengths_shown(join(link, "cy")) == [1]


def test_a_returned_cut_is_not_offered_again_after_a_longer_one_in_stage_2():
    link = ready_for_stage_2([talk(1, base_turn=[1, 3, 5])])
    ann = join(link, "ann")
    ann.press("Return this task")
    assert lengths_shown(go_on(join(link, "ann"))) == [3, 5]
    assert lengths_shown(go_on(join(link, "ann"))) == []
    assert lengths_shown(join(link, "bo")) == [1, 3, 5]


def test_late_work_on_a_shorter_cut_is_never_written_after_seeing_a_longer_one():
    load([talk(1, length=4)], *ALL)
    link = launch(1)
    late = join(link, "ann")
    let_holds_run_out(), run("sweep")
    join(link, "bo").submit_and_stop(answers())
    assert "Line 2 " not in go_on(join(link, "ann")).page.html
    assert late.submit(answers()).status == 200


@pytest.mark.long
def test_a_mended_dialogues_shorter_cut_is_kept_from_those_who_saw_more_of_the_old_one():
    load([talk(1, length=4)], *ALL)
    link = launch(1)
    assert lengths_shown(join(link, "ann")) == [1, 3]
    for version in ("Mended", "Mended again"):
        load([talk(1, length=4, context=version)], *ALL, "--replace")
        if version == "Mended":
            join(launch(1), "bo")
    assert lengths_shown(go_on(join(launch(1), "ann"))) == [3]


def answer(names):
    load([{"id": name} | {f"answer_{n}": "A thought." for n in range(1, 6)} for name in names], "--stage", 1)


def test_cuts_share_a_split_even_when_added_later_and_a_greeting_joins_no_dialogues():
    records = [talk(n, base_turn=[1, 3]) for n in range(10)]
    for record in records:
        record["turns"][0] = "Hello!"
    study = load(records)
    answer(f"d{n}@3" for n in range(10))
    before = splits(study).offered
    assert Counter(before.values()) == {"train": 6, "validation": 1, "test": 3}
    load(records, *ALL)
    answer(f"d{n}{cut}" for n in range(10) for cut in ("", "@5"))
    found = splits(study)
    assert found.stored == {f"d{n}{cut}": before[f"d{n}@3"] for n in range(10) for cut in ("", "@3", "@5")}
    # The greeting was learned from, so it is no test.
    assert found.set_aside == {name[:-2] for name, split in before.items() if split != "train"}
    learned = set(study.dialogues.filter(split="train").values_list("pk", flat=True))
    greetings = set(study.dialogues.filter(base_turn=1).values_list("pk", flat=True))
    assert dialogues_met_in(study, ["train"]) == learned | greetings
    assert len(drawn_ids(study, split="test")) == 6
    assert len(drawn_ids(study, split="test", needs_base_turn=False)) == 3
    assert not twin_keys(study.dialogues.get(public_id="d1@3")).isdisjoint(
        twin_keys(study.dialogues.get(public_id="d1@5"))
    )


def test_a_round_about_every_turn_takes_each_dialogue_once(tmp_path):
    reflect.rubric(COUNSELLING)
    load([talk(1), talk(2)], *ALL)
    run("withdraw", "s", "--dialogue", "d2@1")
    run("rate", "s", "--rubric", "counselling")
    labels = [["dialogue_id", "turn", "rater", "act"], ["d1@5", 4, "ann", "other"], ["d2", 6, "ann", "other"]]
    load_labels(tmp_path, "counselling", labels)
    assert Counter(Item.objects.values_list("dialogue__public_id", flat=True)) == {"d1": 6, "d2@3": 6}


def test_a_systems_reply_lands_on_the_cut_that_it_answers(tmp_path):
    load([talk(1, length=8, base_turn=[1, 3, 5, 7])])
    replies = [
        {"dialogue_id": "d1@1", "response": "To 1"},
        {"dialogue_id": "d1", "turn": 4, "response": "To 3"},
        {"turns": talk(1)["turns"][:5], "response": "To 5"},
        {"dialogue_id": "d1@7", "response": "To 7"},
    ]
    run("load_system", "s", "mine", write_jsonl(tmp_path / "r.jsonl", replies))
    found = Output.objects.values_list("dialogue__base_turn", "turn", "text")
    assert sorted(found) == [(turn, None, f"To {turn}") for turn in (1, 3, 5, 7)]
    reflect.rubric(COUNSELLING)
    run("rate", "s", "--rubric", "counselling", "--systems", "mine")
    assert sorted(Item.objects.values_list("dialogue__public_id", "turn")) == [
        ("d1", n) for n in (2, 4, 6, 8)
    ]

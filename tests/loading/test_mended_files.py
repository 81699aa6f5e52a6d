"""A file whose ids the study already has, and what becomes of the batches that offer those dialogues."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

import reflect
from collection.lib.errors import ReflectError
from collection.models import Batch, Dialogue, Upload
from collection.studies.selection import override_base_turn
from tests.support.people import answers
from tests.support.platforms import accept_hit, launch_on
from tests.support.rules import check_rules
from tests.support.studies import (
    answer_one,
    dialogue,
    export,
    finished_study,
    join,
    judge,
    launch,
    load,
    run,
    status,
    write_jsonl,
)

pytestmark = pytest.mark.django_db(transaction=True)


def mended(number, **fields):
    record = dialogue(number, **fields)
    return record | {"turns": [f"Mended {number}!", *record["turns"][1:]]}


def unrelated(number, **fields):
    turns = [f"My cat {number} ran off.", "Oh no.", "She came back hungry.", "Phew."]
    return dialogue(number, context=f"A cat went missing, {number}", turns=turns) | fields


def openings():
    in_use = Dialogue.objects.filter(withdrawn=False)
    return dict(in_use.values_list("public_id", "turns__0"))


def upload(page, name, records, **ticked):
    file = SimpleUploadedFile(name, json.dumps(records).encode())
    page("upload", {"upload": "store", "source": file, **ticked})
    run("sweep")
    return page("upload").text + page("dialogues").text


def committed():
    return status()["spending"]["committed_cents"]


def on_offer(stage):
    tasks = Batch.objects.get(stage=stage).tasks.filter(free_places__gt=0)
    return sorted(tasks.values_list("dialogue__turns__0", flat=True))


def test_a_mended_file_is_refused_in_the_words_of_the_command_python_and_the_page(page):
    load(2)
    before, records = openings(), [mended(1), dialogue(2), dialogue(3)]
    for options in ([], ["--dry-run"]):
        with pytest.raises(CommandError, match=r"(?s)1 id of the file: d1\..*--replace.*--keep-both"):
            load(records, *options)
    with pytest.raises(ReflectError, match=r"(?s)replace=True.*keep_both=True"):
        reflect.study("s").load(records)
    shown = upload(page, "mended.json", records)
    assert ("tick “Replace”" in shown, "tick “Keep both”" in shown, "--" in shown) == (True, True, False)
    assert "Which field" not in shown
    assert openings() == before


def test_ids_that_only_restart_are_kept_beside_the_stored_ones_from_anywhere(page):
    load(1)
    load([unrelated(1)], "--keep-both")
    reflect.study("s").load([unrelated(2, id="d1")], keep_both=True)
    upload(page, "more.json", [unrelated(3, id="d1")], keep_both="on")
    load([unrelated(1)])
    assert sorted(openings()) == ["d1", "d1-2", "d1-3", "d1-4"]


def test_replacing_and_keeping_both_at_once_is_refused():
    with pytest.raises(CommandError, match="--keep-both: Either replace"):
        load(1, "--replace", "--keep-both")


def test_mending_one_of_two_files_with_the_same_ids_leaves_the_other_alone():
    load(2)
    load([unrelated(1), unrelated(2)], "--keep-both")
    for _ in range(2):
        load([unrelated(1, context="A cat went astray"), unrelated(2)], "--replace")
        assert sorted(Dialogue.objects.values_list("context", flat=True)) == [
            "A cat went astray",
            "A cat went missing, 2",
            "Sam got job 1.",
            "Sam got job 2.",
        ]


def test_an_id_that_one_file_repeats_is_no_clash_and_each_of_its_dialogues_can_be_mended():
    load([dialogue(1)])
    load([dialogue(1), unrelated(1)])
    load([dialogue(1), unrelated(1, context="Mended")], "--replace")
    assert list(Dialogue.objects.order_by("pk").values_list("context", flat=True)) == [
        "Sam got job 1.",
        "Mended",
    ]


def test_a_replacement_is_guarded_and_replaced_under_either_of_its_ids():
    load(1)
    answer_one(launch(1), "ann")
    load([mended(1)], "--replace")
    for name in ("d1", "d1-2"):
        with pytest.raises(CommandError, match="--replace"):
            load([mended(7, id=name)])
    load([mended(7, id="d1-2")], "--replace")
    assert openings() == {"d1-2": "Mended 7!"}


def test_going_back_to_a_withdrawn_version_reinstates_it():
    load(1)
    answer_one(launch(1), "ann")
    launch(2)
    load([mended(1)], "--replace")
    load(1, "--replace")
    assert (openings(), on_offer(2)) == ({"d1": "Guess what, number 1!"}, ["Guess what, number 1!"])


def test_finished_work_under_a_taken_id_is_refused_whole_unless_both_are_kept():
    finished_study(2)
    records = [each | {"id": "d1", "utterances": [f"Other {n}."]} for n, each in enumerate(export()[:1] * 45)]
    with pytest.raises(CommandError, match=r"(?s)can't be put in their place.*--keep-both"):
        load(records)
    assert Dialogue.objects.count() == 2
    assert load(records, "--keep-both").dialogues.count() == 47
    assert load(records, name="new").dialogues.count() == 45


def test_the_sources_of_finished_work_complete_it_and_replace_nothing():
    finished_study(1)
    load([{"id": "d0", "speaker": "Sam", "turns": ["News 0.", "Plain 0.", "More."]}], "--replace")
    assert list(Dialogue.objects.values_list("withdrawn", "turns__2")) == [(False, "More.")]


def test_replacements_stay_on_offer_in_both_stages_for_the_same_money():
    load(3)
    writing, judging = launch(1, "--reward", "1", "--budget", "12"), launch(2, "--reward", "1")
    load([mended(1), mended(2), mended(3), dialogue(4)], "--replace")
    assert (on_offer(1), committed()) == (["Mended 1!", "Mended 2!", "Mended 3!"], 1200)
    join(writing, "ann").work_to_the_end()
    judge(judging, "bob")
    assert (status()["votes"], committed()) == (15, 1200)
    check_rules("s")


def test_a_pilot_offers_the_replacements_of_its_own_dialogues_only():
    load(4)
    launch(1, "--limit", 2), launch(2, "--limit", 2)
    load([mended(2), mended(3)], "--replace")
    assert (on_offer(1), Batch.objects.get(stage=2).room) == (["Guess what, number 1!", "Mended 2!"], 2)


@pytest.mark.parametrize(
    ("terms", "offered", "cents"),
    [
        ([], ["Mended 1!", "Mended 2!"], 0),
        (["--reward", "1"], ["Mended 2!"], 800),
        (["--reward", "1", "--budget", "8"], ["Mended 1!", "Mended 2!"], 600),
        (["--reward", "1", "--budget", "9"], ["Mended 1!", "Mended 2!"], 900),
    ],
)
def test_a_written_dialogues_replacement_is_offered_as_far_as_the_money_goes(terms, offered, cents, tmp_path):
    load(2)
    answer_one(launch(1, *terms), "ann")
    launch(2, *terms)
    notes = run("load", "s", write_jsonl(tmp_path / "m.jsonl", [mended(1), mended(2)]), "--replace")[1]
    assert (on_offer(1), committed()) == (offered, cents)
    assert ("again to offer 1 replacement" in notes) == (cents in {600, 800})
    check_rules("s")


def test_the_load_says_so_when_a_replacements_stage_1_batch_has_closed():
    load(1)
    answer_one(launch(1), "ann")
    run("close", "s")
    judging = launch(2)
    notes = reflect.study("s").load([mended(1)], replace=True).notes
    assert "Launch Stage 1 again to offer 1 replacement that no running batch can pay for." in notes
    answer_one(launch(1), "bob")
    assert join(judging, "cy").page.turns[0].endswith("Mended 1!")


def test_a_replacement_is_published_on_mturk_only_once_it_has_its_base_turn(mturk):
    load(1)
    launch_on("mturk", 1, "--budget", "5")
    load([mended(1, base_turn=None, context="")], "--replace")
    run("sweep")
    assert not mturk.available("AANN")
    run("select", "s", "--base-turn", "last")
    run("sweep")
    assert accept_hit(mturk, "AANN").page.turns[0].endswith("Mended 1!")


def test_a_hold_on_the_replaced_dialogue_keeps_its_money():
    load(1)
    holder = join(launch(1, "--reward", "1", "--budget", "1"), "ann")
    load([mended(1)], "--replace")
    holder.submit(answers())
    assert (on_offer(1), committed()) == ([], 100)


@pytest.mark.parametrize("set_by", ["rule", "researcher"])
def test_room_is_kept_until_a_replacement_gets_its_base_turn(set_by):
    load(2)
    launch(1, "--reward", "1"), launch(2, "--reward", "1")
    for speaker in ("Sam", "Samuel"):
        load([mended(1, base_turn=None, context="", speaker=speaker)], "--replace")
    run("delete", "s", "--dialogue", "d2")
    assert (on_offer(1), committed()) == ([], 400)
    if set_by == "rule":
        run("select", "s", "--base-turn", "last")
    else:
        override_base_turn(Dialogue.objects.get(), 3, actor=None)
    assert (on_offer(1), committed(), Batch.objects.get(stage=2).room) == (["Mended 1!"], 400, 1)


def test_a_replacement_that_the_model_picks_for_is_offered_and_a_skipped_one_frees_its_money(page):
    load(2)
    launch(1, "--reward", "1"), launch(2, "--reward", "1")
    records = [mended(1, base_turn=None), dialogue(2, base_turn=None, turns=["Nobody replies."])]
    upload(page, "mended.json", records, replace="on")
    run("sweep")
    assert (on_offer(1), committed()) == (["Mended 1!"], 400)
    check_rules("s")


@pytest.mark.parametrize("first", ["faulty.json", "mended.json"])
def test_deleting_a_file_keeps_the_dialogues_that_another_file_holds(page, first):
    reflect.study("s")
    upload(page, "faulty.json", [dialogue(n) for n in range(12)])
    upload(page, "mended.json", [mended(n) if n < 3 else dialogue(n) for n in range(12)], replace="on")
    assert re.findall(r"this deletes (.+?)\.", page("dialogues").text) == ["3 of its 12", "none of its 9"]
    told = page("dialogues", {"delete": Upload.objects.get(name=first).pk}).text
    assert "Kept 9 that another file holds too" in told
    assert Dialogue.objects.count() == (12 if first == "faulty.json" else 9)
    page("dialogues", {"delete": Upload.objects.exclude(name=first).get().pk})
    assert not Dialogue.objects.exists()


def test_a_file_that_was_loaded_twice_is_deleted_at_once():
    load(2), load(2)
    run("delete", "s", "--upload", "dialogues.jsonl")
    assert not Dialogue.objects.exists()


def test_a_mended_file_without_ids_is_known_by_its_turns():
    def records(*changed):
        return [dialogue(n, id=None, turns=turns_of(n, n in changed)) for n in range(3)]

    def turns_of(n, is_changed):
        return [
            f"Guess what, number {n}!",
            "What?",
            f"I got {'the' if is_changed else 'teh'} {n}.",
            f"Bravo, {n}.",
        ]

    study = load(records())
    with pytest.raises(
        CommandError, match=r"(?s)another version of 1 record.*line 2.*--replace.*--keep-both"
    ):
        load(records(1))
    load(records(1), "--replace")
    assert sorted(each.turns for each in study.dialogues.all()) == [turns_of(n, n == 1) for n in range(3)]
    load([dialogue(9, id=None, turns=["Something else happened today.", "What?", "It rained."])])
    load(records(1, 2), "--keep-both")
    assert study.dialogues.count() == 5

"""Several base turns of one dialogue: loading, choosing again, replacing and removing them."""

import re
import tracemalloc
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.loading.records import BadRecord, DialogueRecord, dialogue_record
from collection.loading.store import store_dialogues
from collection.models import Batch, Dialogue, Study, Task
from collection.studies.selection import override_base_turn
from tests.support.cuts import ids, rows, talk
from tests.support.designs import WITH_A_CONTROL, redesign
from tests.support.rules import check_rules
from tests.support.studies import export, join, launch, load, run, status, write_jsonl

pytestmark = pytest.mark.django_db
ALL = ("--base-turn", "all")
D1 = [("d1", 1, "d1"), ("d1@3", 3, "d1"), ("d1@5", 5, "d1")]
PUPPY = [
    "Hello.",
    "Hi.",
    "I adopted a puppy!",
    "Aww.",
    "Bye now.",
    "Bye.",
    "The dog is from a shelter.",
    "Oh.",
]


@pytest.fixture
def loading(tmp_path):
    return lambda records, *options: run("load", "s", write_jsonl(tmp_path / "d.jsonl", records), *options)


def test_all_stores_each_replied_turn_once_and_counts_dialogues_and_contexts(loading):
    records = [talk(1), talk(2, length=3)]
    assert "Would add 2 dialogues to s, as 4 contexts." in loading(records, *ALL, "--dry-run")[0]
    assert not Dialogue.objects.exists()
    assert "Added 2 dialogues to s, as 4 contexts." in loading(records, *ALL)[0]
    assert loading(records, *ALL)[0].strip() == "Added 0 dialogues to s (2 already there)."
    assert rows() == [*D1, ("d2", 1, "d2")]
    assert (Study.objects.get().has_cuts, Study.objects.get().uploads.count()) == (True, 1)
    assert Dialogue.objects.get(public_id="d1@3").original_response == "Line 4 of talk 1."


def test_all_honours_the_responder_and_the_fewest_turns():
    names = ["Al", "Bo", "Al", "Cy", "Bo", "Al", "Bo"]
    load([talk(1, length=7, speaker=None, speakers=names)], *ALL, "--responder", "Bo", "--min-turns", 2)
    assert [turn for _, turn, _ in rows()] == [4, 6]
    redesign(responder="Al")
    run("select", "s")
    assert rows() == [("d1", 2, "d1"), ("d1@5", 5, "d1")]


@pytest.mark.once
@pytest.mark.parametrize(
    "cell",
    [
        [5, 1, 3, 3],
        ["1", 3.0, 5],
        *["1,3,5", " 1; 3; 5;", "1 3\n5", "1|3|5", "1, 3 and 5", "[1 3 5]", "['1', '3', '5']", "c(1, 3, 5)"],
        *["{1,3,5}", "(1, 3, 5)", "１、３、５", "1.0, 3.0, 5.0"],
    ],
)
def test_a_list_of_base_turns_is_read_as_people_and_programs_write_it(cell):
    assert dialogue_record("", talk(1, base_turn=cell)).base_turns == [1, 3, 5]


@pytest.mark.once
@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("1-5", "numbers such as 1, 3, 5, and is “1-5”"),
        (1.3, "write several as 1; 3"),
        ([1, 4], "is 4, a turn of Friend's"),
        ([1, 1203], "count from 1 to 1200"),
        ([[1]], "must be a number"),
        ("1,101", "write 1101 or 1; 101"),
    ],
)
def test_a_list_that_may_mean_something_else_is_refused(cell, problem):
    with pytest.raises(BadRecord, match=problem):
        dialogue_record("", talk(1, length=1200, base_turn=cell))


def test_a_spreadsheets_list_is_stored_from_the_upload_page(page):
    reflect.study("s")
    table = b"id;speaker;turn_1;turn_2;turn_3;turn_4;Base turns\n7;Sam;Hi;Ho;So;No;1 and 3\n8;Al;A;B;C;D;\n"
    page("upload", {"upload": "check", "source": SimpleUploadedFile("t.csv", table)})
    run("sweep")
    shown = page("upload")
    assert "Would add 2 dialogues to s, as 3 contexts." in shown.text
    assert "Left out" not in shown.text
    page(
        "upload",
        {"confirm": shown.one("[name=confirm]").get("value"), "rule_kind": "all", "encoding": "utf-8"},
    )
    run("sweep")
    assert ids() == ["7", "7@3", "8", "8@3"]
    assert "2 dialogues give 4 contexts" in page("dialogues").text


def test_cuts_that_are_added_later_change_no_stored_row_and_go_with_their_file(tmp_path):
    load([talk(1, base_turn=3), talk(2, base_turn=3)])
    join(launch(1, "--limit", 1), "ann")
    run("withdraw", "s", "--dialogue", "d2")
    later = write_jsonl(tmp_path / "later.jsonl", [talk(1, base_turn=[3, 5]), talk(2, base_turn=[3, 5])])
    assert "Would add 2 contexts to stored" in run("load", "s", later, *ALL, "--dry-run")[0]
    told, notes = run("load", "s", later, *ALL)
    assert "Added 2 contexts to stored dialogues." in told
    assert "To offer the new contexts too" in notes
    assert rows() == [("d1", 3, "d1"), ("d2", 3, "d2"), ("d1@5", 5, "d1"), ("d1@1", 1, "d1")]
    assert "Deleted 2 contexts" in run("delete", "s", "--upload", "later.jsonl")[0]
    assert (ids(), Study.objects.get().has_cuts) == (["d1", "d2"], False)


def test_the_dialogues_export_loads_again_to_the_same_cuts():
    load([talk(1, base_turn=3, mood="glad"), talk(2, base_turn=[1, 5]), talk(3, base_turn=1)])
    run("select", "s", *ALL)
    exported = export("--format", "dialogues")
    load(exported), load(exported, name="copy"), load(exported, name="copy")
    assert export("--format", "dialogues") == exported
    assert sorted(export("--format", "dialogues", name="copy"), key=str) == sorted(exported, key=str)
    next(each for each in exported if each["id"] == "d2@5")["turns"][0] = "Mended here alone."
    with pytest.raises(CommandError, match="are cuts of d2, but have other text"):
        load(exported, "--replace")


def test_a_cut_never_takes_another_dialogues_id():
    load(
        [talk(1), talk(2, id="d1@3", length=2), talk(3, base_turn=1), talk(4, id="d3@3", length=2)],
        "--base-turn",
        "1,3",
    )
    run("select", "s", "--base-turn", "all")
    assert ids() == ["d1", "d1@3-2", "d1@3", "d3", "d3@3", "d1@5", "d3@3-2", "d3@5"]


@pytest.mark.long
def test_the_model_picks_the_best_few_in_their_order_and_again_only_where_none_was_seen():
    records = [talk(n, context=f"Sam adopted a puppy from shelter {n}.", turns=PUPPY) for n in (1, 2)]
    load(records, "--base-turn", "best:2")
    assert rows() == [("d1", 3, "d1"), ("d2", 3, "d2"), ("d1@7", 7, "d1"), ("d2@7", 7, "d2")]
    assert all(each.score == each.candidate_scores[str(each.base_turn)] for each in Dialogue.objects.all())
    join(launch(1), "ann")
    run("select", "s", "--base-turn", "best:9", "--redo", "--min-score", -1)
    assert ids() == ["d1", "d2", "d1@7", "d2@7", "d2@3", "d2@5"]
    run("select", "s", "--redo", "--min-score", 0.3, "--min-turns", 4)
    assert rows(public_id__startswith="d2") == [("d2", 7, "d2")]
    assert (Task.objects.count(), Batch.objects.get().capacity) == (3, 3)


def test_a_rule_that_is_applied_again_takes_unseen_cuts_away():
    load([talk(1)], *ALL)
    launch(1)
    run("select", "s", "--base-turn", "last", "--redo")
    assert (rows(), Study.objects.get().has_cuts, Batch.objects.get().capacity) == (
        [("d1", 5, "d1")],
        False,
        1,
    )


def test_an_override_takes_no_siblings_turn_and_outlasts_the_file(admin_client):
    load(records := [talk(1, length=8, base_turn=[1, 3])])
    first, cut = Dialogue.objects.order_by("pk")
    with pytest.raises(ReflectError, match="Another cut"):
        override_base_turn(first, 3, actor=None)
    shown = admin_client.get(reverse("admin:collection_dialogue_change", args=[first.pk]))
    assert re.findall(r'name="base_turn" value="(\d)"', shown.text) == ["1", "5", "7"]
    assert "Up to turn 3" in shown.text
    override_base_turn(cut, 7, actor=None)
    load(records)
    assert rows() == [("d1", 1, "d1"), ("d1@7", 7, "d1")]


def test_a_dialogues_id_names_all_of_its_cuts():
    load([talk(1), talk(2)], *ALL)
    run("withdraw", "s", "--dialogue", "d1", "--dialogue", "d2@1")
    assert ids(withdrawn=False) == ["d2@3", "d2@5"]
    with pytest.raises(CommandError, match="other cuts need the first of d2"):
        run("delete", "s", "--dialogue", "d2@1")
    run("delete", "s", "--dialogue", "d1", "--dialogue", "d2@5")
    assert ids() == ["d2", "d2@3"]
    run("delete", "s", "--yes")
    assert not Dialogue.objects.exists()


@pytest.mark.long
@pytest.mark.parametrize("is_seen", [False, True])
def test_a_mended_dialogue_replaces_all_cuts_and_takes_their_places(loading, is_seen):
    load([talk(1)], *ALL)
    redesign(conditions=WITH_A_CONTROL, inferences_per_question=2)
    link, _ = launch(1, "--reward", 1), launch(2, "--reward", 1)
    committed = status()["spending"]["committed_cents"]
    if is_seen:
        join(link, "ann").press("Return this task")
    mended = talk(1, context="Mended")
    with pytest.raises(CommandError, match="other text under 1 id"):
        loading([mended], *ALL)
    assert "launch" not in loading([mended], *ALL, "--replace")[1].lower()
    name = "d1-2" if is_seen else "d1"
    assert ids(withdrawn=False) == [name, f"{name}@3", f"{name}@5"]
    assert ids(withdrawn=True) == ["d1", "d1@3", "d1@5"] * is_seen
    assert (
        list(Task.objects.exclude(batch=None).values_list("dialogue__context", "places"))
        == [("Mended", 2)] * 3
    )
    assert (Batch.objects.get(stage=2).room, status()["spending"]["committed_cents"]) == (12, committed)
    check_rules("s")


def test_mended_metadata_reaches_every_cut_but_not_what_a_worker_was_shown(loading):
    load([talk(1, mood="glad", source="a")], *ALL)
    redesign(show=["mood"])
    join(launch(1), "ann")
    notes = loading([talk(1, mood="sad", source="b")], *ALL, "--replace")[1]
    assert "stay as they are in: d1." in notes
    assert "for 1 stored dialogue," in notes
    stored = [
        tuple(each.metadata[name] for name in ("mood", "source")) for each in Dialogue.objects.order_by("pk")
    ]
    assert stored == [("glad", "b"), ("sad", "b"), ("sad", "b")]


def test_a_dialogue_too_long_for_all_is_refused_before_anything_is_copied(loading):
    records = [talk(1), talk(2, length=2000)]
    loading([talk(3)], *ALL, "--dry-run")
    tracemalloc.start()
    with pytest.raises(CommandError, match=r"(?s)1,000 base turns, and .* can have 426.*best:3"):
        loading(records, *ALL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    assert not Dialogue.objects.exists()
    loading(records, "--base-turn", "none")
    assert "Set 3 base turns. Still without one: 1." in run("select", "s", *ALL)[0]


@pytest.mark.once
def test_an_upgrade_links_the_rows_of_a_dialogue_that_was_stored_with_two_base_turns():
    study, fields = load([talk(1, base_turn=1), talk(2, base_turn=1)]), talk(1)
    text = fields["context"], "Sam", fields["turns"]
    store_dialogues(study, [DialogueRecord("", "d1", *text, 3, None, identity="base turn 3")])
    import_module("collection.migrations.0044_cut_rule").link_cuts(apps, None)
    load([talk(1, base_turn=1), talk(1, base_turn=3)])
    assert rows() == [("d1", 1, "d1"), ("d2", 1, "d2"), ("d1-2", 3, "d1")]
    assert Study.objects.get().has_cuts

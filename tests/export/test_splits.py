"""A dialogue's split never changes, and nothing that was learned from is offered as a test."""

import io
import json
import zipfile
from collections import Counter
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.models import Dialogue, Study
from evaluation.draws import drawn_ids
from evaluation.generation.prompts import Prompter
from quality.export.splits import Member, choose_splits, splits
from tests.support.studies import dialogue, export, join, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)
MIGRATION = import_module("collection.migrations.0017_fill_splits")


def finished(name, event=None, turn=None):
    record = {"id": str(name), "context": f"Event {event or name}", "speaker": "Sam"}
    work = {"original_response": f"Plain {name}.", "reaction_1": "glad", "responses_1": [f"Yes, {name}!"]}
    return record | {"utterances": [turn or f"News {name}."]} | work


def split_of(split="all"):
    return {row["dialogue_id"]: row["split"] for row in export("--format", "training", "--split", split)}


def one_in(split):
    return next(iter(split_of(split)))


def test_no_dialogue_moves_when_data_is_added_or_the_seed_changes():
    load([finished(n) for n in range(10)])
    before = split_of()
    Study.objects.update(seed=99)
    load([finished(n) for n in range(10, 30)])
    assert before.items() < split_of().items()
    assert Counter(split_of().values()) == {"train": 18, "validation": 3, "test": 9}


def test_the_shares_hold_at_every_size_when_dialogues_come_one_at_a_time():
    members = []
    for count in range(1, 101):
        newcomer = Member(count, str(count), "", True, frozenset([bytes(count)]))
        members.append(newcomer._replace(split=choose_splits([*members, newcomer], 0)[count]))
        sizes = Counter(each.split for each in members)
        for split, share in {"train": 0.6, "validation": 0.1, "test": 0.3}.items():
            assert abs(sizes[split] - share * count) < 1


def test_a_pilot_has_the_shares_among_its_own_dialogues():
    load(40)
    join(launch(1, "--limit", 10), "ann").work_to_the_end()
    assert Counter(splits(Study.objects.get()).offered.values()) == {"train": 6, "validation": 1, "test": 3}


def test_twins_of_twins_share_a_split_whatever_their_case_and_whenever_they_come():
    chains = [
        [
            finished(f"a{n}", turn=f"Same {n}!"),
            finished(f"b{n}", turn=f"same {n}"),
            finished(f"c{n}", f"b{n}"),
        ]
        for n in range(10)
    ]
    load([each for chain in chains for each in chain])
    split_of()
    load([finished(f"d{n}", turn=f"News c{n}.") for n in range(10)])
    found = split_of()
    assert {len({found[f"{letter}{n}"] for letter in "abcd"}) for n in range(10)} == {1}
    assert Counter(found.values()) == {"train": 24, "validation": 4, "test": 12}


def test_a_dialogue_without_work_links_its_twins_ahead_of_time():
    link = {"id": "link", "context": "Event a", "speaker": "Bo", "turns": ["News b.", "So?"], "base_turn": 1}
    load([link])
    load([finished("a"), finished("b")])
    assert split_of() == {"a": "train", "b": "train"}


def test_the_base_turn_that_workers_saw_decides_and_not_an_earlier_pick():
    study = load([dialogue(n, turns=["Guess what!", "Go on.", f"News {n}.", "Oh."]) for n in range(8)])
    assert splits(study).stored == {}
    Dialogue.objects.update(base_turn=1)
    join(launch(1), "ann").work_to_the_end()
    assert Counter(splits(study).offered.values()) == {"train": 8}


def test_a_replacement_shares_the_split_of_the_dialogue_that_it_mends():
    study = load(1)
    writer = join(launch(1), "ann")
    writer.work_to_the_end()
    assert splits(study).offered == {"d1": "train"}
    load([dialogue(2, id="d1")], "--replace")
    join(launch(1), "bob").work_to_the_end()
    assert splits(study).offered == {"d1": "train", "d1-2": "train"}


def test_a_newcomer_between_two_splits_is_in_neither_and_each_export_says_so(tmp_path, admin_client):
    study = load([finished(n) for n in range(1, 11)])
    before = split_of()
    load([finished("bridge", one_in("train"), f"News {one_in('test')}.")])
    assert split_of() == before | {"bridge": "none"}
    assert split_of("train") | split_of("validation") | split_of("test") == before
    for name in ("training", "release"):
        assert "1 dialogue (bridge)" in run("export", "s", "--format", name, "-o", tmp_path / name)[1]
    assert "| In no split | 1 left out" in (tmp_path / "release/README.md").read_text()
    with pytest.warns(UserWarning, match="bridge"):
        reflect.study("s").export("training", split="test")
    admin_client.get(reverse("admin:study_export", args=[study.pk, "training"])).close()
    assert "1 dialogue (bridge)" in admin_client.get(reverse("admin:study_overview", args=[study.pk])).text


def test_migrated_splits_stay_but_a_test_dialogue_with_a_twin_in_training_is_not_offered():
    study = load([finished(n, turn="Guess what!" if n < 7 else None) for n in range(1, 11)])
    MIGRATION.store_splits(apps, None)
    # These are what commit 3868bbd exports.
    earlier = {str(n): "train" for n in range(1, 11)} | dict.fromkeys("148", "test") | {"6": "validation"}
    rows = export("--format", "training", "--split", "all")
    assert {row["dialogue_id"]: row["split"] for row in rows} == earlier
    assert {row["dialogue_id"] for row in rows if row["set_aside"]} == {"1", "4", "6"}
    drawn = Dialogue.objects.filter(pk__in=drawn_ids(study, split="test"))
    assert set(split_of("test")) == {each.public_id for each in drawn} == {"8"}


def test_the_migration_links_a_replacement_to_the_withdrawn_dialogue():
    load(2)
    load([dialogue(3, id="d1"), dialogue(4, id="d2")], "--keep-both")
    run("withdraw", "s", "--dialogue", "d1")
    MIGRATION.link_versions(apps, None)
    assert list(Dialogue.objects.exclude(replaces=None).values_list("public_id", "replaces__public_id")) == [
        ("d1-2", "d1")
    ]


def test_a_prompt_has_no_example_that_shows_its_targets_turns():
    study = load([finished(n, turn="Guess what!" if n < 5 else None) for n in range(1, 15)])
    for style in ("fs", "fs-infq"):
        for output in Prompter(study, style).outputs([Dialogue.objects.get(public_id="1")]):
            assert output.prompt.count("Guess what!") == 1


def test_python_needs_a_folder_or_a_split(tmp_path):
    load([finished(n) for n in range(10)])
    study = reflect.study("s")
    for call in (lambda: study.export("training"), lambda: study.export_to(tmp_path / "t.jsonl", "training")):
        with pytest.raises(ReflectError, match='split="train"'):
            call()
    assert len(list(study.export("training_plain", split="all"))) == 10
    assert study.export_to(tmp_path / "splits", "training") == 10
    assert sorted(each.name for each in tmp_path.rglob("*.jsonl")) == [
        "test.jsonl",
        "train.jsonl",
        "validation.jsonl",
    ]


def test_each_download_has_a_name_of_its_own_and_no_file_mixes_splits_unasked(admin_client):
    study = load([finished(n) for n in range(10)])
    responses = [
        admin_client.get(reverse("admin:study_export", args=[study.pk, name]) + query)
        for query in ("", "?split=test", "?split=all")
        for name in ("training", "training_plain")
    ]
    assert [each["Content-Disposition"].split('"')[1] for each in responses] == [
        "s-splits.zip",
        "s-splits_plain.zip",
        "s-test.jsonl",
        "s-plain-test.jsonl",
        "s-all.jsonl",
        "s-plain-all.jsonl",
    ]
    zipped, *_ = [each.getvalue() for each in responses]
    archive = zipfile.ZipFile(io.BytesIO(zipped))
    assert {
        name: {json.loads(line)["split"] for line in archive.read(name).splitlines()}
        for name in archive.namelist()
    } == {f"{split}.jsonl": {split} for split in ("train", "validation", "test")}

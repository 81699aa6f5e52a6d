"""A finished talk as an ordinary dialogue, and the exports of talks."""

import csv
import json

import pyarrow.parquet
import pytest
from django.core.management import CommandError

from collection.models import Dialogue
from conversation.export import TALK_FORMATS
from conversation.live.endings import leave
from conversation.models import PrivateAnswer, Utterance
from conversation.reports import report_abuse
from tests.support.people import Person
from tests.support.rules import check_rules
from tests.support.studies import dialogue, export, join, judge, launch, load, run
from tests.support.talks import load_scenes, open_talks, pair, take_turn, talk_to_the_end, talk_with_model

pytestmark = pytest.mark.django_db


def as_dialogues(study):
    run("sweep")
    return list(study.dialogues.exclude(spoken_in=None).order_by("pk"))


def spoken(*options):
    return [each for each in export("--format", "dialogues", *options) if "authors" in each]


def test_a_talk_goes_through_both_stages_without_its_speakers_or_its_secrets():
    study = load_scenes(2)
    talk_to_the_end(pair(open_talks(study)))
    [made] = as_dialogues(study)
    assert (made.names, made.authors) == (["Noor", "Eli"] * 2, ["person"] * 4)

    first = launch(1)
    assert study.tasks.filter(stage=1).count() == 1  # The prompts are only topics.
    assert "No tasks are left for you" in join(first, "ana").page.text
    assert join(first, "reader").work_to_the_end() == 1
    second = launch(2)
    assert join(second, "ben").page.stage is None
    for name in ("j1", "j2", "j3"):
        judge(second, name)

    [record] = export()
    assert (record["id"], record["original_author"], len(record["responses_1"])) == (
        "conversation-1",
        "person",
        3,
    )
    assert "secret" not in json.dumps(record)
    check_rules("s")


def test_choosing_base_turns_neither_drops_nor_waits_for_the_talks_on_a_dialogue():
    unpicked = {"base_turn": None, "context": ""}
    study = load([dialogue(1, **unpicked), dialogue(2, **unpicked, turns=["Hi."])])
    talk_to_the_end(pair(open_talks(study)))
    run("select", "s", "--base-turn", 3, "--redo")

    assert study.dialogues.get(public_id="d1").base_turn == 3
    assert study.tasks.filter(batch__isnull=False).count() == 2


def test_a_speaker_cannot_rate_their_own_talk():
    study = load_scenes(1)
    talk_to_the_end(pair(open_talks(study)))
    as_dialogues(study)
    link = run("rate", "s", "--rubric", "grounding", "--systems", "original", "--yes")[0].splitlines()[-1]

    assert "No tasks are left for you" in Person().join(link, "ana").page.text
    assert "Submit and continue" in Person().join(link, "other").page.text


def test_a_models_turns_are_marked_here_and_in_a_study_that_loads_them(chat, tmp_path):
    study = load_scenes(1)
    talk_with_model(open_talks(study, partner="big"), "ana")
    as_dialogues(study)
    [record] = spoken()
    assert record["authors"] == ["person", "model:big"] * 2

    assert load([record], name="next").dialogues.get().authors == record["authors"]
    join(launch(1), "reader").work_to_the_end()
    run("export", "s", "--format", "release", "-o", tmp_path / "release")
    assert "Some turns of the dialogues are model-written" in (tmp_path / "release" / "README.md").read_text()
    with pytest.raises(CommandError, match="no person to compare with"):
        run("grounding", "s", "--speaker", "Eli", "--model", "big", "--labeller", "big", "--yes")


def test_the_exports_give_each_turn_with_the_answers_before_it_and_mark_the_unfinished(tmp_path):
    study = load_scenes(3)
    batch = open_talks(study)
    talk_to_the_end(seats := pair(batch))
    first, second = pair(batch, "cy", "di")
    take_turn(first), take_turn(second), take_turn(first, "=1+1")
    leave(second)
    pair(batch, "ed", "flo")
    as_dialogues(study)

    out, notes = run("export", "s", "--format", "conversations")
    finished, broken = map(json.loads, out.splitlines())
    assert [(x["finished"], x["ending"], x["dialogue_id"]) for x in (finished, broken)] == [
        (True, "finished", "conversation-1"),
        (False, "left", None),
    ]
    assert [len(each["private_answers"]) for each in finished["turns"]] == [0, 0, 6, 6]
    assert finished["turns"][2]["private_answers"][4] == {
        "dimension": "Speaker's emotion",
        "about": "other",
        "question": "What is Eli feeling now?",
        "answer": f"{seats[0].worker.platform_id} thinks 5 at turn 2",
    }
    assert [each["worker"] for each in finished["sides"]] == [each.worker.pseudonym for each in seats]
    assert "still under way: 1 conversation" in notes

    for ending in ("csv", "parquet"):
        run("export", "s", "--format", "turns", "-o", tmp_path / f"turns.{ending}")
    rows = list(csv.DictReader((tmp_path / "turns.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), rows[-1]["text"], len(json.loads(rows[-1]["private_answers"]))) == (7, "'=1+1", 6)
    assert pyarrow.parquet.read_table(tmp_path / "turns.parquet").num_rows == 7


def test_the_admin_offers_the_exports_of_talks_and_none_holds_a_platform_id(page):
    talk_to_the_end(pair(open_talks(load_scenes(1)), "SECRET1", "SECRET2"))
    PrivateAnswer.objects.update(text="Calm")
    Utterance.objects.update(text="Hello")
    links = page("exports").tree.xpath("//a/@href")
    for name in TALK_FORMATS:
        assert any(f"/export/{name}/" in each for each in links)
        text = run("export", "s", "--format", name)[0]
        assert ("Calm" in text, "SECRET" in text) == (True, False)


def test_a_talk_leaves_the_data_set_with_its_speaker_or_a_report_and_comes_back(
    django_capture_on_commit_callbacks,
):
    study = load_scenes(1)
    talk_to_the_end(seats := pair(open_talks(study)))
    as_dialogues(study)
    join(launch(1), "reader").work_to_the_end()
    before = [export(), spoken(), export("--format", "conversations")]

    with django_capture_on_commit_callbacks(execute=True):
        run("exclude", "s", "ana")
    assert [export(), spoken(), export("--format", "conversations"), export("--format", "raw")] == [[]] * 4
    with django_capture_on_commit_callbacks(execute=True):
        run("exclude", "s", "ana", "--undo")
    assert [export(), spoken(), export("--format", "conversations")] == before

    with django_capture_on_commit_callbacks(execute=True):
        report_abuse(seats[0], "")
    assert (export(), Dialogue.objects.get(left_out=True).withdrawn) == ([], True)

"""These run the real sentence model."""

import csv

import pytest
from django.core.management import CommandError

from collection.lib.errors import ReflectError
from collection.models import Dialogue, Study, Task
from collection.models.studies import DEFAULT_MODEL
from collection.studies import selection
from collection.studies.embeddings import load_model
from tests.support.studies import dialogue, export, join, launch, load, run, status, write_jsonl

pytestmark = pytest.mark.django_db
EVENT = "Sam adopted a puppy from the shelter."
PUPPY = "I adopted a puppy from the shelter!"


def unselected(number, turns):
    return dialogue(number, context=EVENT, turns=turns, base_turn=None)


def picks():
    return [record["base_turn"] for record in export("--format", "dialogues")]


@pytest.fixture
def embedded(monkeypatch):
    """The batches of text that reach the model."""
    model, calls = load_model(DEFAULT_MODEL), []
    encode = model.encode
    monkeypatch.setattr(model, "encode", lambda texts, **kw: calls.append(texts) or encode(texts, **kw))
    return calls


@pytest.mark.once
def test_the_picks_for_commonsense_dialogues_match_the_reference(real_data, embedded):
    run("load", "s", real_data / "commonsense_dialogues_valid.json")
    picked = {record["id"]: record for record in export("--format", "dialogues")}
    with (real_data / "base_turns_valid.tsv").open() as file:
        reference = list(csv.DictReader(file, delimiter="\t"))
    assert len(picked) == len(reference) == 1157
    for row in reference:
        assert picked[row["id"]]["base_turn"] == int(row["base_turn"]) or float(row["margin"]) < 0.001
        assert picked[row["id"]]["score"] == pytest.approx(float(row["score"]), abs=0.002)
    texts = [text for call in embedded for text in call]
    assert len(texts) == len(set(texts)) <= 3750
    assert len(texts) / len(embedded) > 25


def test_only_the_speakers_turns_with_a_reply_compete_and_the_earliest_wins_a_tie():
    load(
        [
            unselected(1, ["Hello.", "Hi.", PUPPY, "Aww."]),
            unselected(2, ["I have a new dog.", EVENT, "Thanks.", "Bye.", PUPPY]),
            unselected(3, [PUPPY, "What?", PUPPY, "Oh."]),
        ]
    )
    assert picks() == [3, 1, 1]


def test_a_dialogue_without_a_candidate_is_reported_and_skipped(tmp_path):
    path = write_jsonl(tmp_path / "d.jsonl", [unselected(1, [PUPPY]), unselected(2, [PUPPY, "Aww."])])
    assert "Dialogue d1 is skipped" in run("load", "s", path)[1]
    launch(1)
    assert Task.objects.get().dialogue.public_id == "d2"
    assert status()["base_turns"] == {"selected": 1, "waiting": 0, "skipped": 1}


def test_minimum_score_and_turns_narrow_the_picks():
    records = [unselected(1, [PUPPY, "Aww.", "The dog is tiny.", "Ha."]), unselected(2, ["Hi.", "Hi."] * 2)]
    load(records, "--min-turns", 3, "--min-score", 0.2)
    assert picks() == [3, None]


def test_selection_resumes_without_embedding_anything_twice(monkeypatch, embedded):
    monkeypatch.setattr(selection, "DIALOGUES_PER_STEP", 2)
    study = load([dialogue(number) for number in range(5)])
    study.dialogues.update(base_turn=None, awaits_selection=True)

    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        selection.select_base_turns(study, on_progress=interrupt)
    assert picks() == [3, 3, None, None, None]
    run("select", "s")
    assert picks() == [3] * 5
    assert sum(map(len, embedded)) == 15


def test_a_model_loads_from_a_folder(tmp_path):
    load_model(DEFAULT_MODEL).save(str(tmp_path / "model"))
    load([unselected(1, ["Hello.", "Hi.", PUPPY, "Aww."])], "--model", tmp_path / "model")
    assert picks() == [3]
    assert Dialogue.objects.get().scored_by == str(tmp_path / "model")


def test_a_missing_model_is_an_error_and_select_carries_on_later(tmp_path):
    with pytest.raises(CommandError, match="can't be loaded"):
        load([unselected(1, [PUPPY, "Aww."])], "--model", tmp_path / "nowhere")
    assert picks() == [None]
    run("select", "s")
    assert picks() == [1]


def test_redo_spares_what_was_seen_given_or_overridden():
    turns = [PUPPY, "Aww.", "The dog is tiny.", "Ha."]
    records = [unselected(n, [*turns, str(n)]) for n in (1, 2, 3)]
    load([*records, dialogue(4, base_turn=1), unselected(5, turns[:2])])
    link = launch(1)
    join(link, "ann")
    selection.override_base_turn(Dialogue.objects.get(public_id="d2"), 1, actor=None)
    run("select", "s", "--redo", "--min-turns", 3)
    assert picks() == [1, 1, 3, 1, None]
    assert not Task.objects.filter(dialogue__public_id="d5").exists()


def test_a_pick_cannot_be_overridden_once_a_worker_has_seen_it():
    load(1)
    join(launch(1), "ann")
    with pytest.raises(ReflectError, match="has seen"):
        selection.override_base_turn(Study.objects.get().dialogues.get(), 1, actor=None)


def test_a_run_interrupted_while_the_model_loads_resumes_with_its_settings(monkeypatch):
    def interrupt(name):
        raise KeyboardInterrupt

    monkeypatch.setattr(selection, "load_model", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load([unselected(1, [PUPPY, "Aww."])], "--model", "lab/other", "--min-turns", 3)
    assert Study.objects.values_list("model", "min_turns").get() == ("lab/other", 3)

"""Which replies and inferences a round holds, and which one a label is about."""

from collections import Counter

import numpy as np
import pytest
from django.core.management import CommandError

import reflect
from collection.models import Task
from evaluation.models import Item, Label
from tests.figures.rounds import SSI, figures, judge, label, word, work_on_latest_batch
from tests.support.labels import BETTER, last_round, load_labels
from tests.support.studies import export, finished_study, join, load, run, write_jsonl

pytestmark = pytest.mark.django_db


def load_system(tmp_path, name, rows):
    return run("load_system", "s", name, write_jsonl(tmp_path / "system.jsonl", rows))


def test_a_model_labels_every_reply_and_systems_are_compared_on_the_contexts_that_all_have(chat):
    finished_study(3)
    load([{"id": f"late{n}", "turns": [f"Hi {n}.", "Dull."], "base_turn": 1} for n in range(7)])
    chat.decide = judge(SSI, lambda text, _: text != "Dull." and text != "Plain 0.")
    assert "labelled 40 items" in label("ssi")
    result = last_round()
    shares = figures(result, by="system", measure="share", criterion="all")
    assert [(each["value"], each["items"]) for each in shares] == [(pytest.approx(2 / 3), 3), (1, 30)]
    gain = result["differences"][-1]
    assert (gain["labeller"], gain["contexts"], gain["difference"]) == ("m", 3, pytest.approx(1 / 3))
    assert any("another system has nothing in their context: 7" in note for note in result["notes"])


def test_a_model_that_labels_the_rest_changes_no_figure_of_peoples(chat, tmp_path):
    """The context with one reply passes. Counting replies, and not contexts, would give 20%."""
    load(2)
    load_system(tmp_path, "bot", [{"id": f"d{1 + bool(n)}", "response": f"Reply {n}"} for n in range(5)])
    run("rate", "s", "--systems", "bot", "--raters", 1)
    work_on_latest_batch(lambda item, _: word(item.text == "Reply 0"))
    chat.decide = judge(SSI, lambda text, _: text == "Reply 0")
    label("ssi", "--systems", "bot")
    shares = figures(by="system", criterion="all")
    assert {each["labeller"]: each["value"] for each in shares} == dict.fromkeys(
        ["m+people", "people", "m"], 0.5
    )


@pytest.mark.parametrize(
    ("options", "items", "tasks"),
    [
        ([], 6, 6),
        (["--limit", 20], 20, 20),
        (["--every-item"], 30, 30),
        (["--rubric", "ssi", "--every-item", "--limit", 2], 22, 2),
        (["--rubric", "better", "--every-item", "--limit", 1], 10, 1),
    ],
)
def test_a_round_holds_as_many_items_as_were_asked_for(options, items, tasks):
    finished_study(6)
    reflect.rubric(BETTER)
    run("rate", "s", "--rubric", "inference", *options)
    assert (
        len({(each.text, each.other_text) for each in Item.objects.all()}),
        Task.objects.filter(round=1).count(),
    ) == (items, tasks)


def test_inferences_from_a_file_are_rated_beside_ours_under_the_same_question(tmp_path):
    finished_study(2)
    rows = [{"id": f"d{n}", "dimension": 2, "inference": f"Theirs {n}"} for n in range(2)]
    assert "Added 2 inferences" in load_system(tmp_path, "comet", rows)[0]
    with pytest.raises(CommandError, match="comet holds inferences"):
        run("rate", "s", "--systems", "comet")
    link = run("rate", "s", "--rubric", "inference", "--systems", "reflect,comet", "--raters", 2)[0].split()[
        -1
    ]
    assert join(link, "reader").page.text.count("What might have happened before? Th") == 2
    assert Counter(Item.objects.values_list("dimension", flat=True)) == {"Prerequisites": 4}
    assert list(reflect.study("s").ratings()["measures"]) == ["original", "reflect"]


@pytest.mark.once
@pytest.mark.parametrize("column", ["response", "dimension"])
def test_a_label_lands_on_the_reply_that_was_rated(tmp_path, column):
    load(8)
    replies = [
        {"id": f"d{n}", "dimension": q, "response": f"Reply {n}.{q}"}
        for n in range(1, 9)
        for q in range(1, 6)
    ]
    load_system(tmp_path, "bot", replies)
    rated, head = replies[2::7], ["dialogue_id", "system", "rater", "sensible"]
    with pytest.raises(CommandError, match="`bot` has 5 texts at turn 4 of Dialogue d1"):
        load_labels(tmp_path, "ssi", [head, ["d1", "bot", "x", "yes"]])
    with pytest.raises(CommandError, match="`bot` has nothing that reads “Reply 2"):
        load_labels(tmp_path, "ssi", [[*head, "text"], ["d1", "bot", "x", "yes", "Reply 2.1"]])
    load_labels(
        tmp_path, "ssi", [[*head, column], *([each["id"], "bot", "x", "yes", each[column]] for each in rated)]
    )
    assert sorted(each.item.text for each in Label.objects.all()) == [each["response"] for each in rated]


@pytest.mark.once
def test_repeated_replies_are_kept_drawn_alike_and_survive_an_export(tmp_path):
    load(60)
    rows = [{"id": f"d{n}", "response": text} for n in range(1, 61) for text in ["OK."] * 4 + [f"Rare {n}"]]
    assert [load_system(tmp_path, "bot", rows)[0].split()[1] for _ in range(2)] == ["300", "0"]
    run("rate", "s", "--systems", "bot")
    assert sum(each.text == "OK." for each in Item.objects.all()) in range(41, 56)
    votes = [["d1", "bot", "x", "OK.", vote] for vote in ("yes", "no", "no")]
    load_labels(tmp_path, "ssi", [["dialogue_id", "system", "rater", "text", "sensible"], *votes])
    run("export", "s", "--format", "labels", "-o", tmp_path / "out.csv")
    run("load_labels", "s", tmp_path / "out.csv", "--rubric", "ssi")
    assert sorted(each["sensible"] for each in export("--format", "labels")) == ["no", "no", "yes"]


@pytest.mark.once
def test_of_an_export_of_several_systems_only_the_named_one_is_loaded(tmp_path):
    study = load(1)
    rows = [{"id": "d1", "system": name, "response": f"By {name}"} for name in "aB"]
    with pytest.raises(CommandError, match=r"none is called “c”\. There are: a, B"):
        load_system(tmp_path, "c", rows)
    assert "other systems': 1 row" in load_system(tmp_path, "b", rows)[1]
    load_system(tmp_path, "renamed", rows[:1])
    assert sorted(study.systems.values_list("name", "outputs__text")) == [("b", "By B"), ("renamed", "By a")]


@pytest.mark.once
def test_systems_whose_names_differ_by_a_sign_stay_apart(tmp_path):
    study = load(1)
    load_system(tmp_path, "t5+", [{"id": "d1", "system": name, "response": name} for name in ("t5", "t5+")])
    assert list(study.systems.values_list("outputs__text", flat=True)) == ["t5+"]


@pytest.mark.once
def test_measures_find_the_few_collected_contexts_of_a_large_study(monkeypatch):
    finished_study(2)
    load([{"id": f"late{n}", "turns": [f"Hi {n}.", "Dull."], "base_turn": 1} for n in range(200)])
    monkeypatch.setattr("evaluation.generation.measures.MOST_CONTEXTS", 2)
    found = reflect.study("s").ratings()["measures"]
    assert {name: each["contexts"] for name, each in found.items()} == {"original": 2, "reflect": 2}


@pytest.mark.once
def test_distinct_shares_do_not_depend_on_the_number_of_replies(tmp_path):
    load(60)
    chance = np.random.default_rng(1)
    for count in (1, 5, 15):
        texts = [" ".join(f"w{each}" for each in own) for own in chance.integers(0, 300, (60 * count, 10))]
        load_system(
            tmp_path,
            f"n{count}",
            [{"id": f"d{1 + n % 60}", "response": text} for n, text in enumerate(texts)],
        )
    found = reflect.study("s").ratings()["measures"]
    assert len({each["sampled_words"] for each in found.values()}) == 1
    assert np.ptp([found[f"n{count}"]["distinct_1"] for count in (1, 5, 15)]) < 0.04


def test_a_rounds_draw_does_not_speak_for_replies_that_came_later(chat, tmp_path):
    load(4)
    load_system(tmp_path, "bot", [{"id": f"d{n}", "response": "Early"} for n in range(1, 5)])
    run("rate", "s", "--systems", "bot", "--raters", 1)
    work_on_latest_batch(lambda *_: "no")
    load_system(tmp_path, "bot", [{"id": f"d{n}", "response": "Late"} for n in range(1, 5)])
    chat.decide = judge(SSI, lambda text, _: text == "Late")
    label("ssi", "--systems", "bot")
    shares = figures(by="system", criterion="all")
    assert [(each["labeller"], each["random"], each["complete"]) for each in shares] == [
        ("people", False, True),
        ("m", True, True),
    ]


@pytest.mark.once
def test_a_draw_of_shared_questions_does_not_speak_for_the_others(chat, tmp_path):
    finished_study(4)
    load_system(tmp_path, "comet", [{"id": f"d{n}", "dimension": 2, "inference": "So"} for n in range(4)])
    run("rate", "s", "--rubric", "inference", "--systems", "reflect,comet", "--raters", 1)
    work_on_latest_batch(lambda *_: "yes")
    chat.decide = judge(["makes_sense", "relevant"], lambda text, _: text.endswith(".2"))
    label("inference", "--systems", "reflect")
    assert last_round()["corrected"] == {}


@pytest.mark.once
def test_a_check_of_one_system_keeps_the_headlines_on_the_shared_contexts(chat, tmp_path):
    load(12)
    load_system(tmp_path, "bot", [{"id": f"d{n}", "response": "Fine"} for n in range(1, 7)])
    chat.decide = judge(SSI, lambda *_: True)
    label("ssi", "--systems", "original,bot")
    run("rate", "s", "--round", 1, "--limit", 10, "--systems", "original", "--raters", 1)
    work_on_latest_batch(lambda item, _: word(int(item.dialogue.public_id[1:]) < 7))
    headlines = figures(measure="share", by="system", criterion="all", headline=True)
    assert [(each["value"], each["items"]) for each in headlines] == [(1, 6), (1, 6)]


@pytest.mark.once
def test_a_file_about_another_system_leaves_the_workers_round_alone(tmp_path):
    load(2)
    run("rate", "s", "--systems", "original")
    load_system(tmp_path, "bot", [{"id": "d1", "response": "Fine"}])
    assert "in round 2" in load_labels(
        tmp_path, "ssi", [["id", "system", "rater", "sensible"], ["d1", "bot", "x", "yes"]]
    )

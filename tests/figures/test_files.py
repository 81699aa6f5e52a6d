"""What a file of labels may add to a round's figures, and which round it joins."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError

import reflect
from evaluation.models import Item, Round
from quality.export.splits import splits
from tests.figures.rounds import SSI, figures, judge, label, numbers_in, word, work_on_latest_batch
from tests.support.labels import BETTER, last_round, load_labels
from tests.support.studies import finished_study, load, run, write_jsonl

pytestmark = [pytest.mark.once, pytest.mark.django_db]
HEAD = ["dialogue_id", "rater", *SSI]


def is_good(text):
    return numbers_in(text)[0] % 5 > 0


def replies(count=50):
    """Four in five of the original replies are good."""
    return load([{"id": f"d{n}", "turns": [f"Hi {n}.", f"Reply {n}"], "base_turn": 1} for n in range(count)])


def rows_for(numbers, rater="x"):
    return [HEAD, *([f"d{n}", rater, *[word(n % 5)] * 3] for n in numbers)]


def rated_sample():
    """Returns the share of good replies among the 20 that the round drew."""
    run("rate", "s", "--systems", "original", "--limit", 20, "--raters", 1)
    seen = work_on_latest_batch(lambda item, _: word(is_good(item.text)))
    return sum(is_good(item.text) for item in seen) / 20


def shares():
    found = figures(measure="share", by="system", criterion="all")
    return {each["labeller"]: (pytest.approx(each["value"]), each["items"], each["random"]) for each in found}


def test_a_file_of_failures_skews_no_figure_of_the_rounds_own_draw(chat, tmp_path):
    replies()
    share = rated_sample()
    load_labels(tmp_path, "ssi", rows_for(range(0, 50, 5)))
    chat.decide = judge(SSI, lambda text, _: is_good(text))
    run("label", "s", "--round", 1, "--model", "m", "--yes")
    assert shares() == dict.fromkeys(["people", "m"], (share, 20, True))
    assert last_round()["models"]["m"]["sensible"]["items"] == Item.objects.count() > 20
    assert "that no draw chose. Where a labeller has labelled" in run("ratings", "s")[0]
    label("ssi", "--systems", "original")
    assert (shares()["m"], shares()["m+people"]) == ((0.8, 50, True), (0.8, 50, True))


def test_a_models_file_is_corrected_over_its_items_only_if_it_has_them_all(tmp_path):
    replies()
    share = rated_sample()
    load_labels(tmp_path, "ssi", rows_for(n for n in range(50) if n % 5 < 2), "--as-model", "m")
    assert shares() == {"people": (share, 20, True), "m": (0.5, 20, False)}
    load_labels(tmp_path, "ssi", rows_for(range(50)), "--as-model", "m")
    assert shares()["m+people"] == (0.8, 50, True)


@pytest.mark.parametrize("options", [[], ["--as-model", "m"]], ids=["people's", "a model's"])
def test_a_file_of_some_items_is_no_random_sample_until_it_is_vouched_for(tmp_path, options):
    replies()
    load_labels(tmp_path, "ssi", rows_for(range(10)), *options)
    assert list(shares().values()) == [(0.8, 10, False)]
    load_labels(tmp_path, "ssi", rows_for(range(10)), "--random-sample", *options)
    assert list(shares().values()) == [(0.8, 10, True)]


def test_a_check_of_what_a_models_file_picked_speaks_for_those_items_alone(chat, tmp_path):
    replies()
    chat.decide = judge(SSI, lambda *_: True)
    label("ssi", "--systems", "original", "--limit", 1, model="trial")
    picked = [n for n in range(50) if n % 5 < 2 and not Item.objects.filter(dialogue__public_id=f"d{n}")]
    load_labels(tmp_path, "ssi", rows_for(picked), "--as-model", "m")
    load_labels(tmp_path, "ssi", rows_for(picked[:10]), "--random-sample")
    assert {name: random for name, (*_, random) in shares().items()} == {
        "m+people": False,
        "people": False,
        "m": False,
        "trial": True,
    }


def test_all_of_a_speaker_who_is_in_one_dialogue_is_still_a_choice(tmp_path):
    load([{"id": f"d{n}", "turns": [f"A{n}: Hi {n}", f"B{n}: Hello {n}"]} for n in range(10)])
    rows = [[f"d{n}", turn, "x", "yes"] for n in range(3) for turn in (1, 2)]
    load_labels(tmp_path, "rifts", [["dialogue_id", "turn", "rater", "repair"], *rows])
    assert {each["random"] for each in figures(measure="share")} == {False}


def test_chosen_pairs_do_not_take_the_place_of_the_drawn_ones(chat, tmp_path):
    """The bot wins with any reply but its worst, and the file has only those."""
    replies(30)
    reflect.rubric(BETTER)
    rows = [{"id": f"d{n}", "response": f"Bot {k}"} for n in range(30) for k in range(5)]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "bot.jsonl", rows))
    worst = [[f"d{n}", "x", "bot", "Bot 0", "original", "original"] for n in range(30)]
    load_labels(tmp_path, "better", [["id", "rater", "system", "text", "other_system", "better"], *worst])

    def decide(body):
        prompt = body["messages"][-1]["content"]
        is_first = (prompt.index("Bot ") < prompt.index("Reply ")) != ("Bot 0" in prompt)
        return f'{{"better": "{"A" if is_first else "B"}"}}', "stop"

    chat.decide = decide
    label("better", "--systems", "bot,original")
    [rate] = figures(measure="win_rate", labeller="m")
    assert (rate["value"], rate["items"], rate["random"]) == (pytest.approx(0.8, abs=0.15), 30, True)


def test_the_upgrade_tells_a_files_items_from_those_that_were_drawn(chat, tmp_path):
    replies(20)
    run("rate", "s", "--systems", "original", "--limit", 2)
    chat.decide = judge(SSI, lambda *_: True)
    label("ssi", "--systems", "original", "--limit", 5)
    load_labels(tmp_path, "ssi", rows_for(range(15)))
    picked = set(Item.objects.filter(picked=True))
    Item.objects.update(picked=False)
    import_module("evaluation.migrations.0008_fill_samples").mark_picked(apps, None)
    assert set(Item.objects.filter(picked=True)) == picked
    assert len(picked) == Item.objects.count() - 5


def test_a_label_on_a_repeated_reply_meets_the_workers_votes(tmp_path):
    replies(10)
    rows = [{"id": f"d{n}", "response": "OK."} for n in range(10) for _ in range(5)]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "bot.jsonl", rows))
    run("rate", "s", "--systems", "bot", "--raters", 1)
    work_on_latest_batch(lambda *_: "yes")
    rows = [["id", "system", "sensible"], *([f"d{n}", "bot", "yes"] for n in range(10))]
    load_labels(tmp_path, "ssi", rows, "--as-model", "m")
    assert (Item.objects.count(), last_round()["models"]["m"]["sensible"]["items"]) == (10, 10)


def test_a_file_on_one_criterion_does_not_finish_the_workers_round(tmp_path):
    replies(4)
    run("rate", "s", "--systems", "original")
    work_on_latest_batch(lambda *_: "yes")
    load_labels(tmp_path, "ssi", [["id", "rater", "sensible"], *([f"d{n}", "x", "yes"] for n in range(4))])
    [share] = figures(measure="share", by="system", criterion="specific", option="yes")
    assert (share["items"], share["undecided"], share["complete"]) == (0, 4, False)


def test_other_dialogues_do_not_join_a_round_of_one_split(tmp_path):
    split_of = splits(finished_study(10)).offered
    run("rate", "s", "--systems", "original", "--split", "test")
    tested = [n for n in range(10) if split_of[f"d{n}"] == "test"]
    assert "in round 1" in load_labels(tmp_path, "ssi", rows_for(tested))
    with pytest.raises(CommandError, match="is about the test split, and the file has other dialogues"):
        load_labels(tmp_path, "ssi", rows_for(range(10)), "--round", 1)
    assert "in round 2. It is a new round, because" in load_labels(tmp_path, "ssi", rows_for(range(10)))


def test_labels_by_another_wording_open_a_round_unless_one_is_named(tmp_path):
    replies(2)
    rows = [["id", "rater", "kind"], ["d1", "x", "yes"]]
    for question in ("Is it kind?", "Is it unkind?"):
        reflect.rubric({"name": "tone", "criteria": [{"key": "kind", "question": question}]})
        said = load_labels(tmp_path, "tone", rows)
    assert "in round 2. It is a new round, because the rubric has been reworded since Round 1" in said
    assert reflect.study("s").load_labels(tmp_path / "labels.csv", "tone", round=1).added == 1
    assert Round.objects.count() == 2
    with pytest.raises(CommandError, match="doesn't take labels on the criteria that ssi has"):
        load_labels(tmp_path, "ssi", rows_for([1]), "--round", 1)


def test_rows_that_are_marked_as_simulated_never_count_as_peoples(tmp_path):
    replies(5)
    head, *rows = rows_for(range(5))
    load_labels(tmp_path, "ssi", [[*head, "simulated"], *([*row, "True"] for row in rows)])
    assert {each["labeller"] for each in last_round()["all_figures"] if each["items"]} == {"x (simulated)"}

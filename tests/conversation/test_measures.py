"""Common ground and partners' ratings, from stored talks to the paper kit."""

import csv
import json
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from benchmarks.figures.talks import Crowd, measured_ground, measured_ratings
from collection.studies.embeddings import embed
from conversation.figures.shuffling import against_shuffled
from conversation.live.last_page import close_seat
from conversation.live.turns import answer
from reflect_site.background.jobs import run_due_jobs
from tests.paper.kits import compiled
from tests.support.people import Person
from tests.support.studies import export, run
from tests.support.talks import fresh, load_scenes, open_talks, pair, take_turn, talk_with_model

FEELINGS = ["afraid", "joyful", "bored", "furious", "guilty", "proud", "lonely", "relieved"]


def figures(kind, **wanted):
    found = json.loads(run("ratings", "s", "--json")[0])["conversations"][kind]
    return [each for each in found if wanted.items() <= each.items()]


@pytest.fixture
def insightful(db):
    """Four talks in which each side knows just how the other feels, and nothing of what they are like."""
    study = load_scenes(4)
    batch = open_talks(study)
    for number in range(4):
        seats, feelings = pair(batch, f"a{number}", f"b{number}"), FEELINGS[2 * number :]
        for seat in seats:
            take_turn(seat)
        for side, seat in enumerate(seats):
            guess = f"{seat.talk.roles[1 - side]} is {feelings[1 - side]}"
            texts = ["a person", "tall", "a day", "a night", guess, f"I am {feelings[side]}"]
            answer(fresh(seat), 2, texts)
            take_turn(seat)
        close_seat(seats[0], {"enjoyed": str(number + 1)})
    run("sweep")
    return study


def test_guesses_are_compared_with_own_answers_and_with_those_of_other_talks(insightful):
    paired, shuffled, gain, beyond = figures("common_ground", criterion="Speaker's emotion")
    vectors, _ = embed(insightful, [f"{start} {each}" for each in FEELINGS for start in ("X is", "I am")])

    def similarity(guess, own):
        return vectors[f"X is {guess}"] @ vectors[f"I am {own}"]

    swaps = [each for side in (0, 1) for each in permutations(FEELINGS[side::2], 2)]
    assert paired["value"] == pytest.approx(np.mean([similarity(each, each) for each in FEELINGS]), abs=1e-4)
    assert shuffled["value"] == pytest.approx(np.mean([similarity(*each) for each in swaps]), abs=1e-4)
    assert (gain["items"], gain["split"], gain["interval"][0] > 0, beyond["value"] > 0.1) == (
        8,
        "turn 2",
        True,
        True,
    )
    [no_gain] = figures(
        "common_ground", criterion="Speaker's attributes", measure="similarity_gain", against="shuffled"
    )
    assert no_gain["value"] == pytest.approx(0, abs=1e-6)
    [row, *_] = (
        each for each in export("--format", "common_ground") if each["dimension"] == "Speaker's emotion"
    )
    assert (row["guess"], row["own_answer"], row["about"]) == ("Eli is joyful", "I am joyful", "Eli")


def test_people_and_a_model_rate_the_match_blind_to_which_pairs_are_shuffled(insightful, chat):
    link = run("rate", "s", "--rubric", "match", "--raters", 1, "--every-item", "--yes")[0].splitlines()[-1]
    assert "other half of this study" in Person().join(link, "a0").page.text
    rater = Person().join(link, "rater")
    while items := rater.page.tree.cssselect("form .item"):
        assert "shuffled" not in rater.page.html
        same = {
            item.cssselect("[type=radio]")[0].name: any(item.text_content().count(x) == 2 for x in FEELINGS)
            for item in items
        }
        rater.submit({name: "yes" if matches else "no" for name, matches in same.items()})
    chat.decide = lambda body: ('{"match": "yes"}', "stop")
    run("label", "s", "--round", 1, "--model", "big", "--yes")

    [found] = json.loads(run("ratings", "s", "--json")[0])["rounds"]
    shares = {
        (x["labeller"], x["group"]): x["value"]
        for x in found["all_figures"]
        if (x["measure"], x["by"]) == ("share", "system")
        and (x["criterion"], x["option"]) == ("match", "yes")
    }
    assert (shares["people", "paired"], shares["people", "shuffled"], shares["big", "shuffled"]) == (
        0.5,
        0,
        1,
    )
    assert "Eli is joyful" in str(chat.charged)


def test_a_model_can_open_the_round_on_the_match(insightful, chat):
    chat.decide = lambda body: ('{"match": "no"}', "stop")
    run("label", "s", "--rubric", "match", "--model", "big", "--yes")
    assert Counter(each["system"] for each in export("--format", "labels")) == {"paired": 16, "shuffled": 16}


@pytest.mark.django_db
def test_partners_are_compared_only_with_those_drawn_in_the_same_batch(chat):
    study = load_scenes(4)
    batch = open_talks(study, "--turns", 1, partner="good,poor")
    for number in range(8):
        seat = talk_with_model(batch, f"w{number}")
        close_seat(seat, {"enjoyed": str(1 + number // 2 % 2 + 3 * (seat.talk.partner.model == "good"))})
    close_seat(talk_with_model(open_talks(study, "--turns", 1, partner="late"), "w9"), {"enjoyed": "3"})

    means = {
        each["group"]: (each["value"], each["items"]) for each in figures("partner_ratings", measure="mean")
    }
    assert means == {"good, plain": (4.5, 4), "poor, plain": (1.5, 4), "late, plain": (3, 1)}
    [gap] = figures("partner_ratings", measure="difference")
    assert (gap["group"], gap["value"], gap["interval"][1] < 0, gap["p_value"] < 0.05) == (
        "poor, plain",
        -3,
        True,
        True,
    )


def test_the_page_and_the_report_show_the_figures_and_no_request_works_them_out(insightful, page):
    assert "counted in the background" in page("talk_results").text
    run_due_jobs()
    for text in (page("talk_results").text, run("report", "s")[0], run("ratings", "s")[0]):
        assert "Gain beyond the topic" in text
        assert "2.50 (" in text


@pytest.mark.long
@pytest.mark.once
def test_the_kit_has_the_figures_the_methods_and_the_models_prompts(insightful, chat, tmp_path):
    talk_with_model(open_talks(insightful, "--style", "reflect", partner="big_&"), "cy")
    run("report", "s", "-o", f"{tmp_path}/kit/")

    rows = list(
        csv.DictReader(
            (tmp_path / "kit/tables/conversations-ratings.csv").read_text("utf-8-sig").splitlines()
        )
    )
    assert [(each["group"], each["value"], each["items"]) for each in rows] == [("person", "2.50", "4")]
    text = compiled(tmp_path / "kit")
    for told in ["Of 5 conversations, 5 were finished", "Common ground in finished", "in a text chat with"]:
        assert told in text


def test_the_baseline_is_the_mean_over_all_swaps_between_talks_with_nobody_in_common():
    guesses, owns = np.random.default_rng(0).normal(size=(2, 4, 3))
    people = np.array([[1, 2], [3, 4], [5, 6], [7, 8]])
    swaps = [guesses[a] @ owns[b] for a, b in permutations(range(4), 2)]
    assert against_shuffled(guesses, owns, people).shuffled.mean() == pytest.approx(np.mean(swaps))
    assert np.isnan(against_shuffled(guesses[:2], owns[:2], np.array([[1, 2], [2, 3]])).shuffled).all()


@pytest.mark.parametrize("crowd", [Crowd(40, missing=0.3), Crowd(60, 30), Crowd(60, 30, with_model=True)])
@pytest.mark.long
def test_intervals_hold_a_known_truth_with_missing_answers_and_people_who_return(crowd):
    cells = [measured_ground(crowd, 150, 5_000)["Gain"], *measured_ratings(crowd, 150, 30_000).values()]
    assert min(each.coverage for each in cells) >= 0.9
    assert abs(cells[0].bias) < 0.01

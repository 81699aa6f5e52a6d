"""People's votes, as untidy as they come."""

import csv

import numpy as np
import pytest
from django.urls import reverse

import reflect
from evaluation.models import Criterion
from tests.figures.rounds import SSI, figures, word, work_on_latest_batch
from tests.support.labels import BETTER, last_round, load_labels
from tests.support.studies import finished_study, load, run

pytestmark = [pytest.mark.once, pytest.mark.django_db]


def test_a_fourth_rater_on_three_items_leaves_kappa_as_it_was(tmp_path):
    load(300)
    chance = np.random.default_rng(1)
    votes = (chance.random(300) < 0.5)[:, None] ^ (chance.random((300, 3)) < 0.08)
    head = ["dialogue_id", "rater", "sensible"]
    rows = [
        [f"d{n + 1}", rater, word(vote)]
        for n, own in enumerate(votes)
        for rater, vote in zip("abc", own, strict=True)
    ]
    load_labels(tmp_path, "ssi", [head, *rows])
    before = last_round()["fleiss_kappa"]["sensible"]
    load_labels(tmp_path, "ssi", [head, *([f"d{n + 1}", "d", word(not votes[n, 0])] for n in range(3))])
    [after] = figures(measure="fleiss_kappa")
    assert (before, after["value"], after["items"]) == (
        pytest.approx(0.71, abs=0.05),
        pytest.approx(before, abs=0.02),
        300,
    )


@pytest.mark.parametrize("raters", [2, 3], ids=["two raters", "a third vote to come"])
def test_failures_are_not_decided_sooner_than_passes(raters):
    """Half of the items pass. The raters split on `interesting` for half of each kind."""
    load(8)
    run("rate", "s", "--systems", "original", "--raters", raters)
    for name in "ab":

        def answer(item, key, name=name):
            number = int(item.dialogue.public_id[1:])
            return word({"sensible": number % 2, "interesting": number > 4 or name == "a"}.get(key, True))

        work_on_latest_batch(answer, name=name)
    result = last_round()
    assert [result[key]["original"]["all"] for key in ("systems", "decided", "undecided")] == [0.5, 4, 4]
    assert f"of 4, 4 undecided{', incomplete' * (raters == 3)}\n" in run("ratings", "s")[0]


def test_a_scales_mean_takes_the_items_on_which_people_differ():
    load(2)
    reflect.rubric({"name": "warm", "criteria": [{"key": "warmth", "question": "How warm?", "points": 5}]})
    run("rate", "s", "--rubric", "warm", "--systems", "original")
    for name, points in {"a": "51", "b": "53"}.items():
        work_on_latest_batch(
            lambda item, _, points=points: points[item.dialogue.public_id == "d2"], name=name
        )
    [mean] = last_round()["figures"]
    assert (mean["value"], mean["items"], mean["complete"]) == (3.5, 2, False)


def test_people_who_are_split_on_a_pair_give_a_tie_everywhere(admin_client, tmp_path):
    study = finished_study(3)
    reflect.rubric(BETTER)
    run("rate", "s", "--rubric", "better", "--raters", 2)
    for name in "ab":
        work_on_latest_batch(lambda *_, name=name: name, name=name)
    run("ratings", "s", "--csv", tmp_path / "votes.csv")
    result = last_round()
    assert (result["win_rates"][0]["ties"], result["shares"]["better"]["tie"]) == (3, 1)
    assert admin_client.get(reverse("admin:study_read", args=[study.pk, 1])).text.count("better: tie") == 3
    with (tmp_path / "votes.csv").open() as file:
        assert {
            (each["turn"], each["other_system"], each["other_text"][:6]) for each in csv.DictReader(file)
        } == {("2", "reflect", "Lively")}


def test_a_split_criterion_reads_as_undecided_and_not_as_no(admin_client, tmp_path):
    study = load(1)
    rows = [["d1", "a", "yes", "no", "no"], ["d1", "b", "no", "no", "no"]]
    load_labels(tmp_path, "ssi", [["dialogue_id", "rater", *SSI], *rows])
    text = admin_client.get(reverse("admin:study_read", args=[study.pk, 1])).text
    assert ("sensible: undecided" in text, "no to all" in text) == (True, False)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"highest": 7}, [("scale", 7)]),
        ({"type": "scale"}, [("scale", 5)]),
        ({"options": "a\nb"}, [("choice", None)]),
        ({}, [("yes_no", None)]),
        ({"type": "yes_no", "highest": 7}, []),
    ],
)
def test_a_criterion_saved_without_its_type_has_the_one_that_it_implies(admin_client, given, stored):
    form = {"name": "r", "criteria-TOTAL_FORMS": 1, "criteria-INITIAL_FORMS": 0}
    form |= {f"criteria-0-{name}": value for name, value in ({"key": "k", "question": "Q?"} | given).items()}
    admin_client.post(reverse("admin:evaluation_rubric_add"), form)
    assert list(Criterion.objects.filter(key="k").values_list("type", "points")) == stored


def test_a_model_is_held_only_to_items_that_have_all_their_votes(tmp_path):
    """Two raters agree on the items that the model gets right. The third decides the rest against it."""
    load(8)
    run("rate", "s", "--systems", "original")
    rows = [["id", "sensible"], *([f"d{n}", word(n % 2)] for n in range(1, 9))]
    load_labels(tmp_path, "ssi", rows, "--as-model", "m")
    for name in "abc":
        if name == "c":
            [kappa] = figures(measure="cohen_kappa", group="m")
            assert (kappa["value"], kappa["missing"], kappa["complete"]) == (None, 8, False)
            assert "m is compared with people once an item has all of its votes" in run("ratings", "s")[0]

        def answer(item, _, name=name):
            number = int(item.dialogue.public_id[1:])
            return word(number % 2 != (number > 4 and name != "a"))

        work_on_latest_batch(answer, name=name)
    [kappa] = figures(measure="cohen_kappa", group="m")
    assert (kappa["value"], kappa["items"], kappa["complete"]) == (0, 8, True)

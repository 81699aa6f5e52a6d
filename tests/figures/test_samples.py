"""Which of people's labels may correct a model, and which figure comes first."""

import numpy as np
import pytest
from django.core.management import CommandError

import reflect
from collection.batches.removal import reinstate_dialogues
from collection.models import Dialogue, Task
from evaluation.grounding.forecast_examples import usual_labeller
from evaluation.models import Item, Round
from evaluation.ratings.labels import read_labels
from tests.figures.rounds import ACTS, chat_log, figures, numbers_in, word, work_on_latest_batch
from tests.support.labels import last_round, load_labels
from tests.support.studies import load, run

pytestmark = [pytest.mark.once, pytest.mark.django_db]
HEAD = ["dialogue_id", "turn", "rater", *ACTS]


def rows_for(dialogues, has_act, turns=(1, 2, 3, 4)):
    return [
        [f"d{n}", turn, "x", *(word(has_act(n, turn, act)) for act in ACTS)]
        for n in dialogues
        for turn in turns
    ]


def by_model(tmp_path, dialogues, has_act):
    load_labels(tmp_path, "rifts", [HEAD, *rows_for(dialogues, has_act)], "--as-model", "m")


def check(has_act, *options, tasks=10_000):
    run("rate", "s", "--round", 1, "--raters", 1, *options)
    return work_on_latest_batch(lambda item, act: word(has_act(*numbers_in(item.text), act)), tasks=tasks)


def repair_rates():
    return {each["speaker"]: each for each in last_round()["act_rates"] if each["act"] == "repair"}


@pytest.mark.long
def test_half_of_a_check_is_a_random_half(tmp_path):
    """Only the dialogues that were loaded first have repairs, and the model sees one in every third."""
    chat_log(100)
    by_model(tmp_path, range(100), lambda n, _, act: act == "repair" and (n < 40 or n % 3 == 0))
    seen = check(lambda n, _, act: act == "repair" and n < 40, "--limit", 200, tasks=48)
    assert 0.3 < sum(numbers_in(item.text)[0] < 50 for item in seen) / len(seen) < 0.7
    result = last_round()
    corrected = result["corrected"]["m"]["repair"]["yes"]
    assert (corrected["model_share"], corrected["complete"], corrected["checked"]) == (0.6, False, len(seen))
    assert corrected["interval"][0] < 0.4 < corrected["interval"][1] < 0.6
    assert {each["labeller"] for each in result["act_rates"] + result["ratios"]} == {"m+people"}
    assert [step["labeller"] for step in result["cascade"]] == ["m"] * 4


def test_a_check_of_one_speaker_corrects_only_that_speaker_until_a_second_covers_all(tmp_path):
    chat_log(20)
    by_model(tmp_path, range(20), lambda *_: True)

    def truth(_, turn, act):
        return turn % 2 == 1

    check(truth, "--limit", 20, "--speaker", "user")
    rates, result = repair_rates(), last_round()
    assert (rates["user"]["labeller"], rates["assistant"]["labeller"]) == ("m+people", "m")
    assert (result["corrected"], list(result["corrected_by_speaker"])) == ({}, ["user"])
    run("close", "s")
    check(truth, "--limit", 30)
    # Two thirds of the checked turns are the user's, though half of all are.
    assert last_round()["corrected"]["m"]["repair"]["yes"]["estimate"] == pytest.approx(0.5, abs=0.06)


def test_a_sample_says_nothing_of_dialogues_that_came_later(tmp_path):
    chat_log(10)
    by_model(tmp_path, range(5), lambda *_: True)
    check(lambda *_: False, "--limit", 8)
    assert last_round()["corrected"]
    by_model(tmp_path, range(5, 10), lambda *_: True)
    assert last_round()["corrected"] == {}
    assert "No random sample covers all that m labelled" in run("ratings", "s")[0]


def test_chosen_labels_give_agreement_and_give_way_to_a_sample(tmp_path):
    chat_log(10)
    by_model(tmp_path, range(10), lambda *_: True)
    load_labels(tmp_path, "rifts", [HEAD, *rows_for(range(3), lambda *_: True)])
    result = last_round()
    assert (result["corrected"], result["models"]["m"]["repair"]["items"]) == ({}, 12)
    assert result["models"]["m"]["repair"]["macro_f1"] is None
    assert [repair_rates()["user"][key] for key in ("labeller", "random")] == ["people", False]
    load_labels(tmp_path, "rifts", [HEAD, *rows_for(range(5, 9), lambda *_: False)], "--random-sample")
    assert [repair_rates()["user"][key] for key in ("labeller", "rate", "checked")] == ["m+people", 0, 4]


def test_a_closed_check_is_finished_before_anything_else_is_offered(tmp_path):
    chat_log(10)
    by_model(tmp_path, range(10), lambda *_: True)
    check(lambda *_: False, "--limit", 8, tasks=1)
    run("close", "s")
    run("rate", "s", "--round", 1)
    assert Item.objects.exclude(task=None).count() == 8


@pytest.mark.long
def test_a_classifier_does_not_displace_the_people_that_it_learned_from(tmp_path):
    chat_log(40)
    load_labels(
        tmp_path, "rifts", [HEAD, *rows_for(range(39), lambda n, _, act: act == "repair" and n % 8 == 0)]
    )
    before = repair_rates()
    run("label", "s", "--rubric", "rifts", "--learn")
    after = repair_rates()
    assert [after["user"][key] for key in ("labeller", "rate")] == ["people", before["user"]["rate"]]
    assert [each["labeller"] for each in figures(measure="act_rate", group="user", criterion="repair")] == [
        "people",
        "classifier",
    ]


def test_the_cascade_is_over_the_labelled_dialogues_and_follows_the_papers_rule(tmp_path):
    turns = ["user: Hi {}", "assistant: Yes?", "user: No."]
    load([{"id": f"d{n}", "turns": [each.format(n) for each in turns[: 2 + n % 2]]} for n in range(40)])
    run("rate", "s", "--rubric", "rifts")
    # Two failing acts beside a follow-up fail only if that doesn't also count as a next turn.
    acts = {1: {"repair", "clarification", "follow_up"}, 3: {"repair"}}
    rows = [
        row
        for n in range(4)
        for row in rows_for([n], lambda n, _, act: act in acts.get(n, ()), range(1, 3 + n % 2))
    ]
    load_labels(tmp_path, "rifts", [HEAD, *rows])
    first = last_round()["cascade"][0]
    assert [first[key] for key in ("dialogues", "succeeds", "fails", "ends")] == [4, 0.25, 0.25, 0.5]


@pytest.mark.long
def test_a_farewell_does_not_make_a_forecaster_of_acts_better_than_chance(tmp_path):
    chance = np.random.default_rng(1)
    turns = ["user: Topic {}", "assistant: So.", "user: More on {}", "assistant: So.", "user: Thanks, bye!"]
    load([{"id": f"d{n}", "turns": [each.format(n) for each in turns]} for n in range(80)])
    acts = chance.choice(["repair", "follow_up", "clarification"], (80, 6))
    load_labels(
        tmp_path, "rifts", [HEAD, *rows_for(range(80), lambda n, turn, act: acts[n, turn] == act, (3, 5))]
    )
    result = reflect.study("s").forecast(round=1, speaker="user", export=tmp_path / "b.jsonl")
    assert (result["better_than_chance"], result["items"], result["no_turn"]["auroc"]) == (False, 160, 1)
    classes = {"repair": "addressing", "follow_up": "advancing", "clarification": "ambiguous"}
    run("load", "bench", tmp_path / "b.jsonl")
    written = {each.turns[0]: each.metadata["label"] for each in Dialogue.objects.filter(study__name="bench")}
    assert 0 < len(written) < 60
    assert written.items() <= {f"Topic {n}": classes[acts[n, 3]] for n in range(80)}.items()


def test_a_sample_on_one_criterion_does_not_vouch_for_chosen_labels_on_another(tmp_path):
    chat_log(10)
    by_model(tmp_path, range(10), lambda n, *_: n < 2)
    head = ["dialogue_id", "turn", "rater"]
    drawn = [[f"d{n}", turn, "x", "no"] for n in (1, 4, 7, 8) for turn in range(1, 5)]
    load_labels(tmp_path, "rifts", [[*head, "restart"], *drawn], "--random-sample")
    load_labels(tmp_path, "rifts", [[*head, "repair"], *([f"d{n}", 3, "y", "yes"] for n in range(2))])
    assert list(last_round()["corrected"]["m"]) == ["restart"]
    assert [repair_rates()["user"][key] for key in ("corrected", "random")] == [False, False]


def test_a_vouched_file_with_far_more_of_one_speaker_is_weighted_back(tmp_path):
    chat_log(30)
    by_model(tmp_path, range(30), lambda *_: True)
    rows = rows_for(range(30), lambda *_: True, (1, 3)) + rows_for(range(3), lambda *_: False, (2, 4))
    load_labels(tmp_path, "rifts", [HEAD, *rows], "--random-sample")
    assert last_round()["corrected"]["m"]["repair"]["yes"]["estimate"] == pytest.approx(0.5)


def test_a_round_with_far_more_of_one_speakers_turns_says_so(tmp_path):
    chat_log(20)
    rows = rows_for(range(20), lambda *_: True, (1, 3)) + rows_for(range(2), lambda *_: False, (2, 4))
    load_labels(tmp_path, "rifts", [HEAD, *rows], "--as-model", "m")
    found = figures(measure="share", criterion="repair", option="yes")
    assert {each["group"]: each["random"] for each in found} == {
        "": False,
        "original": False,
        "user": True,
        "assistant": False,
    }


def test_peoples_cascade_outlasts_a_check_of_scattered_turns_and_counts_the_endings(tmp_path):
    turns = ["user: Line {} 1", "assistant: Line {} 2", "user: Line {} 3"]
    load([{"id": f"d{n}", "turns": [each.format(n) for each in turns[: 2 + n % 2]]} for n in range(20)])
    load_labels(tmp_path, "rifts", [HEAD, *rows_for(range(1, 10, 2), lambda *_: False, [3])])
    assert [last_round()["cascade"][0][key] for key in ("dialogues", "ends")] == [10, 0.5]
    rows = [row for n in range(20) for row in rows_for([n], lambda *_: False, range(1, 3 + n % 2))]
    load_labels(tmp_path, "rifts", [HEAD, *rows], "--as-model", "m")
    load_labels(
        tmp_path, "rifts", [HEAD, *rows_for(range(11, 20, 2), lambda *_: False, [1])], "--random-sample"
    )
    assert last_round()["cascade"][0]["labeller"] == "people"


def test_a_top_up_covers_the_later_dialogues_once_it_has_a_label_from_them(tmp_path):
    """Only the later half have repairs, and the model sees none."""
    chat_log(20)
    by_model(tmp_path, range(10), lambda *_: False)
    check(lambda *_: False, "--limit", 16)
    by_model(tmp_path, range(10, 20), lambda *_: False)
    run("rate", "s", "--round", 1, "--raters", 1, "--limit", 30)
    covered = []
    while seen := work_on_latest_batch(lambda item, _: word(numbers_in(item.text)[0] >= 10), tasks=1):
        covered.append(any(covered) or numbers_in(seen[0].text)[0] >= 10)
        corrected = last_round()["corrected"].get("m", {}).get("repair", {}).get("yes", {})
        assert corrected.get("estimate") == (pytest.approx(0.5) if covered[-1] else None)
        if covered[-2:] == [True, True] and len(covered) > 3:
            break
    assert any(covered)


def test_withdrawn_dialogues_are_in_no_figure_and_a_check_does_not_cover_them_if_they_return(tmp_path):
    study = chat_log(10)
    by_model(tmp_path, range(10), lambda n, *_: n < 4)
    run("withdraw", "s", *(each for n in range(4) for each in ("--dialogue", f"d{n}")))
    assert [repair_rates()["assistant"][key] for key in ("rate", "turns")] == [0, 12]
    assert "their dialogue was withdrawn or replaced: 16." in run("ratings", "s")[0]
    check(lambda *_: False, "--limit", 12)
    assert last_round()["corrected"]
    reinstate_dialogues(study, study.dialogues.all(), actor=None)
    assert last_round()["corrected"] == {}


def test_labels_on_a_few_acts_give_no_cascade_and_teach_no_forecaster(tmp_path):
    chat_log(10)
    by_model(tmp_path, range(10), lambda n, _, act: act == ("repair" if n < 4 else "next_turn"))
    rows = [[f"d{n}", turn, "x", "no"] for n in range(10) for turn in range(1, 5)]
    load_labels(tmp_path, "rifts", [["dialogue_id", "turn", "rater", "clarification"], *rows])
    assert [last_round()["cascade"][0][key] for key in ("labeller", "fails")] == ["m", 0.4]
    assert usual_labeller(read_labels(Round.objects.get()), "") == "m"
    with pytest.raises(CommandError, match="No turn has labels by people on all of the acts"):
        run("forecast", "s", "--round", 1, "--speaker", "user", "--labeller", "people")


def test_peoples_cascade_is_no_random_sample_of_dialogues_that_came_later(tmp_path):
    chat_log(5)
    run("rate", "s", "--rubric", "rifts", "--raters", 1)
    work_on_latest_batch(lambda *_: "no")
    assert last_round()["cascade"][0]["random"]
    chat_log(10)
    by_model(tmp_path, range(10), lambda *_: True)
    assert [last_round()["cascade"][0][key] for key in ("labeller", "random")] == ["people", False]


def test_the_first_tasks_of_a_scattered_check_do_not_displace_the_models_cascade(tmp_path):
    chat_log(20)
    by_model(tmp_path, range(20), lambda *_: True)
    run("rate", "s", "--round", 1, "--raters", 1, "--limit", 30)
    Task.objects.exclude(items__turn=3).update(withdrawn=True)
    assert work_on_latest_batch(lambda *_: "no", tasks=2)
    assert last_round()["cascade"][0]["labeller"] == "m"

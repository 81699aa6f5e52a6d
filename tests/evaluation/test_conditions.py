"""Conditions as the systems of rounds. Every worker and rater here is scripted."""

import random
from collections import Counter

import pytest
from django.core.management import CommandError

from collection.lib.errors import ReflectError
from collection.models import Response, Study, Worker
from collection.models.decisions import Ground
from evaluation.figures.results import Result
from evaluation.models import Item, Round
from evaluation.paper.methods import methods
from evaluation.ratings.labels import read_labels
from evaluation.ratings.systems import responses_of
from evaluation.ratings.withdrawals import follow_the_data_set
from quality.models import Removal
from quality.reports.disclosure import disclosure
from tests.figures.rounds import SSI, judge, label, word, work_on_latest_batch
from tests.paper.kits import kit_in, table
from tests.support.designs import condition_of, controlled, fill_stage_2, redesign
from tests.support.labels import last_round
from tests.support.people import responses
from tests.support.studies import (
    dialogue,
    finished_study,
    join,
    launch,
    let_holds_run_out,
    load,
    run,
    write_jsonl,
)

pytestmark = pytest.mark.django_db(transaction=True)
GUIDED = [{"name": "guided"}, {"name": "reflex", "inferences": False}]


def written_in(item):
    return item.response.assignment.task.condition


def test_rounds_compare_all_that_each_condition_wrote(tmp_path):
    fill_stage_2(controlled(2, conditions=GUIDED, votes_required=2), objects_to=[1])
    study = Study.objects.get()
    assert [responses_of(study, name).count() for name in ("guided", "reflex", "reflect")] == [20, 20, 16]
    assert not responses_of(study, "reflect").filter(inference=None)

    quote = run("rate", "s", "--every-item", "--raters", 1, "--yes")[0]
    assert "2 in reflex, 2 in guided. More contexts can't make up for few writers" in quote
    assert Round.objects.get().systems == ["reflex", "guided"]
    items = Item.objects.all()
    assert Counter((each.system, written_in(each), bool(each.dimension)) for each in items) == {
        ("guided", "guided", True): 20,
        ("reflex", "reflex", False): 20,
    }
    # The votes filtered a fifth of one condition's replies, and only those fail.
    work_on_latest_batch(lambda item, key: word(not item.response.replacement))
    assert [each["difference"] for each in last_round()["differences"]] == pytest.approx([-0.2] * 4)

    with pytest.raises(
        CommandError, match=r"too few writers to detect 10 points.*2 contexts would be too few"
    ):
        run("rate", "s", "--detect", 10, "--yes")

    reply = Response.objects.filter(inference=None).first()
    rows = [{"dialogue_id": "d1", "system": "reflex", "text": reply.text, "rater": "bo", "sensible": "no"}]
    run("load_labels", "s", write_jsonl(tmp_path / "labels.jsonl", rows), "--rubric", "ssi")
    assert items.filter(labels__isnull=False).get().response == reply

    ignoring = Response.objects.filter(plausible=True).first()
    Removal.objects.create(response=ignoring, ground=Ground.IGNORES_INFERENCE)
    follow_the_data_set(study.pk)
    assert not items.exclude(state=Item.State.IN)
    Removal.objects.create(response=reply, ground=Ground.HARMFUL)
    follow_the_data_set(study.pk)
    assert items.get(response=reply).state == Item.State.OUT


@pytest.mark.long
@pytest.mark.once
def test_a_model_labels_the_conditions_and_one_writer_gives_no_interval(chat, tmp_path):
    fill_stage_2(controlled(2, votes_required=1))
    chat.decide = judge(SSI, lambda text, key: "part 1" in text)
    label("ssi")
    assert Round.objects.get().systems == ["reflex", "reflect"]
    assert {(each.system, written_in(each)) for each in Item.objects.all()} == {
        ("reflect", "reflect"),
        ("reflex", "reflex"),
    }
    assert {(each["interval"], each["p_value"]) for each in last_round()["differences"]} == {(None, None)}
    assert "One writer shows nothing of how writers differ" in run("ratings", "s")[0]
    assert "has no interval and no test" in (kit_in(tmp_path / "kit") / "methods.tex").read_text()


def test_a_condition_and_another_system_never_share_a_name(tmp_path):
    load(1)
    replies = write_jsonl(tmp_path / "replies.jsonl", [{"dialogue_id": "d1", "response": "Well!"}])
    run("load_system", "s", "mine", replies)
    for name in ("original", "tie", "mine", "reflect"):
        with pytest.raises(ReflectError, match="can't be called"):
            redesign(conditions=[{"name": "guided"}, {"name": name, "inferences": False}])
    redesign(conditions=GUIDED)
    with pytest.raises(CommandError, match="is a condition"):
        run("load_system", "s", "Reflex", replies)


def test_a_study_without_conditions_says_nothing_of_writers():
    finished_study(2)
    assert "writer" not in run("rate", "s", "--yes")[0].lower()


@pytest.mark.long
@pytest.mark.once
def test_a_crowd_with_an_effect_of_ten_points_runs_to_the_paper_kit(tmp_path):
    contexts, chance, chances = 60, random.Random(0), {"reflex": 0.55, "reflect": 0.65}
    link = controlled(contexts, votes_required=1)
    for number in range(1000):
        person, name = join(link, f"judge{number}"), f"judge{number}"
        if not person.page.stage:
            break
        if number == 2:  # This one is drawn, and gives no work.
            let_holds_run_out(past_the_grace=True)
            continue
        own = chances[condition_of(name)] + chance.uniform(-0.1, 0.1)
        for task in range(chance.choice([1, 2, 4, 9]), 0, -1):
            form = responses(name, objects_to=[1] * (chance.random() < 0.2))
            for box in range(1, 6):
                form[f"response_{box}"] = f"{'Good' if chance.random() < own else 'Dull'} {name} {task} {box}"
            if person.page.stage:
                (person.submit if task > 1 else person.submit_and_stop)(form)
    run("rate", "s", "--every-item", "--raters", 1, "--yes")
    work_on_latest_batch(lambda item, key: word(item.text.startswith("Good")))

    kit = kit_in(tmp_path)
    row = next(each for each in table(kit, "round-1-differences") if each["criterion"] == "sensible")
    assert (row["group"], row["against"], row["items"]) == ("reflect", "reflex", str(contexts))
    low, high = float(row["low"]), float(row["high"])
    assert low < 10 < high < low + 25
    assert (float(row["p"]) < 0.05) == (low > 0)
    assert last_round()["differences"][0]["interval"] == pytest.approx([low / 100, high / 100], abs=0.001)
    drawn = Counter(Worker.objects.exclude(condition="").values_list("condition", flat=True))
    told = table(kit, "collection-conditions")
    assert {each["Condition"]: int(each["Drawn"]) for each in told} == drawn
    assert sum(int(each["Left"]) for each in told) == 1
    text = (kit / "methods.tex").read_text()
    for phrase in ("one of 2 conditions", "compared as they were drawn", "second, crossed source of error"):
        assert phrase in text


def test_the_methods_tell_of_cuts_and_sets_and_intervals_count_whole_dialogues():
    load([dialogue(number, base_turn=[1, 3]) for number in (1, 2)])
    study, link = redesign(inferences_per_question=2, show=["context"]), launch(1)
    for name in ("ann", "bo"):
        join(link, name).work_to_the_end(name)
    run("rate", "s", "--systems", "original", "--raters", 1, "--yes")
    work_on_latest_batch(lambda item, key: word(item.dialogue.base_turn == 1), name="cy")
    result = Result(read_labels(Round.objects.get()))
    share = result.passed("system", "original")["sensible"]
    assert (share.counts.items, len(share.estimate.errors)) == (4, 2)
    told = " ".join(methods(disclosure(study), [result], has_tests=False))
    for phrase in (
        "2 dialogues, cut into 4 contexts",
        "2 sets of inferences",
        "its context",
        "all of its contexts",
    ):
        assert phrase in told

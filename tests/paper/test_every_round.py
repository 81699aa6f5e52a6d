"""Every kind of round gives tables that compile, whatever its names. All labels are scripted."""

import json
import random

import pytest

import reflect
from collection.models import Study
from evaluation.models import Round
from reflect_site import demo
from tests.figures.rounds import ACTS, chat_log, judge, label, work_on_latest_batch
from tests.paper.kits import compiled, in_two_columns, kit_in, table
from tests.support.labels import BETTER, WARMTH, to_label
from tests.support.studies import load, run, write_jsonl

pytestmark = [pytest.mark.django_db, pytest.mark.long, pytest.mark.once]
ODD = '=50% R&D #1 $x^~\\{ [a] *"q" 😀 مرحبا 你好'
SYSTEMS = ["my_model", "模型", "W" * 60]


def compiled_both_ways(kit):
    parts = ["methods.tex", *(each.relative_to(kit) for each in sorted(kit.glob("*/*.tex"))), "appendix.tex"]
    compiled(in_two_columns(kit, parts), "paper")
    return compiled(kit)


def coin(*about):
    return random.Random(repr(about)).random() < 0.4


def names_in(kit):
    return {each.stem.removeprefix("round-1-") for each in kit.glob("tables/*.csv")}


def test_choices_scales_pairs_and_a_corrected_model_with_odd_names(tmp_path, chat):
    load(12)
    reflect.study("s").settings(wording={"consent": f"# {ODD}\n\n{ODD}"})
    for name in SYSTEMS:
        replies = [{"id": f"d{n}", "response": f"{ODD} {name} {n}"} for n in range(1, 13)]
        run("load_system", "s", name, write_jsonl(tmp_path / "replies.jsonl", replies))
    options = [ODD, "[b", "w" * 90]
    tone = {"key": "tone", "question": ODD, "options": options}
    reflect.rubric({"name": "odd_one", "introduction": ODD, "criteria": [tone, WARMTH]})
    reflect.rubric(BETTER)
    chance, systems = random.Random(0), ",".join(SYSTEMS)

    def answer(text, key):
        return random.Random(text).choice(options if key == "tone" else "12345")

    chat.decide = lambda body: (
        json.dumps({key: answer(to_label(body)["text"], key) for key in ("tone", "warmth")}),
        "stop",
    )
    label("odd_one", "--systems", systems, "--param", "top_p=0.9", model="lab/judge_1%")
    run("rate", "s", "--round", 1, "--limit", 8, "--raters", 1, "--yes")
    work_on_latest_batch(lambda item, key: answer(item.text * chance.choice([1, 1, 1, 2]), key))
    run("rate", "s", "--rubric", "better", "--systems", systems, "--raters", 2, "--yes")
    for name, tasks in [("ann", 99), ("bob", 9)]:
        work_on_latest_batch(lambda item, key: chance.choice(["a", "b", "tie"]), name=name, tasks=tasks)
    Round.objects.filter(number=1).update(name=ODD)
    Study.objects.update(name=ODD)

    _, warnings = run("report", ODD, "-o", f"{tmp_path}/kit/")

    text = compiled_both_ways(kit := tmp_path / "kit")
    assert "show as codes" in warnings
    assert {"systems", "systems-means", "differences", "model-1-confusion-1", "round-2-wins"} <= names_in(kit)
    for shown in ("Model-labelled by lab/judge_1%, and corrected", "Incomplete", "top_p 0.9", "=50% R&D #1"):
        assert shown in text
    assert {row["option"] for row in table(kit, "round-1-systems")} == {f"'{ODD}", *options[1:]}
    assert {row["labeller"] for row in table(kit, "round-1-systems")} == {"lab/judge_1%+people"}
    assert all(row["p_holm"] and row["wins"] for row in table(kit, "round-2-wins"))
    assert ODD in (kit / "texts/1-consent.md").read_text()


def test_a_logs_acts_and_its_forecast(tmp_path):
    demo.make_log_study()
    run("forecast", demo.LOG_STUDY, "--round", 1, "--speaker", "user", "--yes")
    kit = kit_in(tmp_path / "kit", demo.LOG_STUDY)
    assert "Model-labelled by the-demo" in compiled_both_ways(kit)
    assert {"acts", "ratios", "cascade", "forecast-1"} <= names_in(kit)
    stored = Round.objects.get().forecasters.get().result
    assert table(kit, "forecast-1")[0]["value"] == f"{stored['auroc']:.3f}"


def test_the_grounding_gap_with_its_prompts_and_settings(tmp_path, chat):
    chat_log(10)
    labeller = judge(ACTS, coin)
    chat.decide = lambda body: (
        labeller(body) if body["model"] == "judge" else (f"Re: {len(str(body))}", "stop")
    )
    run("grounding", "s", "--speaker", "assistant", "--model", "m", "--labeller", "judge", "--yes")
    kit = kit_in(tmp_path / "kit")
    text = compiled_both_ways(kit)
    assert {"base-rates", "gap", "gap-kappa"} <= names_in(kit)
    assert all(each in text for each in ("You label dialogue data", "user: Line", "unchecked"))
    assert "temperature" in run("report", "s")[0]


def test_rifts_scores_and_their_differences(tmp_path, chat):
    classes = ["addressing", "ambiguous", "advancing", "none"]
    load([{"id": n, "instruction": f"Do {n}", "split": "test", "label": classes[n % 4]} for n in range(16)])
    labeller = judge(ACTS, coin)
    chat.decide = lambda body: (
        labeller(body) if body["model"] == "judge" else (str(body["messages"]) + body["model"], "stop")
    )
    for model in ("one", "two"):
        run("rifts", "s", "--model", model, "--labeller", "judge", "--yes")
    kit = kit_in(tmp_path / "kit")
    assert "Rifts accuracy" in compiled_both_ways(kit)
    assert table(kit, "round-1-rifts-differences")[0]["p_holm"]
    assert (kit / "charts/round-1-rifts.pdf").exists()


def test_a_study_of_workers_and_an_empty_one(tmp_path):
    demo.make_finished_study()
    text = compiled_both_ways(kit_in(tmp_path / "kit", demo.FINISHED_STUDY))
    assert all(each in text for each in ("median hourly pay was", "Use common sense", "Consent text"))
    reflect.study("empty")
    assert "The study has 0 dialogues." in compiled(kit_in(tmp_path / "empty", "empty"))

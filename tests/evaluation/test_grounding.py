"""Each figure here was worked out apart from the product, from the labels in the test."""

import json

import pytest
from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.models import Study
from evaluation.figures.tables import with_interval
from evaluation.grounding.forecast_files import export_surest
from reflect_site import demo
from tests.support.labels import last_round, load_labels, log_study, to_label
from tests.support.studies import load, run, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)
ACTS = [
    "next_turn",
    "follow_up",
    "acknowledgment",
    "reformulation",
    "repair",
    "restart",
    "clarification",
    "overresponse",
]


def labeller(decide):
    """The stand-in labels by `decide`, which gives the acts of a text, or None for no usable answer."""

    def answer(body):
        acts = decide(to_label(body)["text"])
        return "No idea" if acts is None else json.dumps(
            {act: "yes" if act in acts else "no" for act in ACTS}
        ), "stop"

    return answer


def test_the_gap_leaves_out_failed_calls_and_missing_labels(chat, page):
    log_study(4)

    def write(body):
        asked = body["messages"][1]["content"]
        if "week 3" in asked and len(body["messages"]) > 2:
            return 400
        return "Tell me more?" if "week 0" in asked else "Odd" if "week 2" in asked else "Fine.", "stop"

    def acts(text):
        return None if text == "Odd" else ["follow_up"] if "?" in text or "was long" in text else []

    chat.decide = lambda body: (labeller(acts) if body["model"] == "judge" else write)(body)
    command = ["grounding", "s", "--speaker", "Bo", "--model", "m", "--labeller", "judge", "--json", "--yes"]
    assert "24 calls" in run(*command, "--dry-run")[1]
    result = json.loads(run(*command)[0])
    follow_up, never = (result["systems"]["m-as-bo"][act] for act in ("follow_up", "clarification"))
    # Person and model, at five turns: yy ny | yn nn | yn. They agree on 2/5, and on 12/25 by chance.
    figures = [follow_up[key] for key in ("turns", "person_rate", "model_rate", "gap", "cohen_kappa")]
    assert figures == pytest.approx([5, 3 / 5, 2 / 5, -1 / 3, -2 / 13])
    assert (never["person_rate"], never["gap"], never["cohen_kappa"]) == (0, None, None)
    assert "unchecked" in result["labeller"]["note"]
    paid = len(chat.charged)
    assert json.loads(run(*command)[0]) | {"notes": []} == result | {"notes": []}
    assert reflect.study("s").grounding("bo", system="m-as-bo")["systems"] == result["systems"]
    assert len(chat.charged) == paid
    shown = page("round", None, 1)
    assert "The grounding gap" in shown.text
    assert "60% of the person's turns and 40% of the model's turns (m-as-bo)" in shown.one(".answer").text


def test_the_demos_log_gives_rates_ratios_and_the_cascade(admin_client):
    demo.make_log_study()
    result = last_round(demo.LOG_STUDY)
    # The user's later turns, where F fails: FS, FFS, -, SS, FFF, FS, S, F, S, S.
    steps = [[each[key] for key in ("dialogues", "succeeds", "fails", "ends")] for each in result["cascade"]]
    assert steps == [[10, 0.4, 0.5, 0.1], [5, 0.4, 0.4, 0.2], [2, 0.5, 0.5, 0], [1, 0, 0, 1]]
    ratios = {each["act"]: each["ratio"] for each in result["ratios"] if each["speaker"] == "user"}
    assert (ratios["clarification"], ratios["repair"]) == (pytest.approx((1 / 16) / (2 / 25)), None)
    broken = admin_client.get(
        reverse("admin:study_read", args=[Study.objects.get().pk, 1]), {"show": "cascade"}
    )
    assert "5 dialogues" in broken.text
    assert "The cascade" in run("report", demo.LOG_STUDY)[0]


def test_people_can_be_the_labellers_of_a_stored_system(tmp_path):
    classes = ["addressing", "ambiguous", "advancing", "none", "none", "none", "advancing"]
    prompts = [
        {"id": n, "instruction": f"Do {n}", "split": "test", "label": name} for n, name in enumerate(classes)
    ]
    load([*prompts, {"id": 9, "instruction": "Train", "split": "train", "label": "none"}])
    replies = [{"id": n, "response": "" if n == 6 else "Done."} for n in [*range(7), 9]]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "r.jsonl", replies))
    given = {
        0: ("yes", "no"),
        1: ("no", "yes"),
        2: ("", "yes"),
        3: ("no", "no"),
        4: ("no", ""),
        5: ("", "yes"),
        9: ("no", "no"),
    }
    load_labels(
        tmp_path,
        "rifts",
        [
            ["dialogue_id", "system", "rater", "clarification", "follow_up"],
            *([n, "bot", "x", *each] for n, each in given.items()),
        ],
    )
    result = json.loads(run("rifts", "s", "--system", "bot", "--json")[0])
    # Three of four judged replies are right. They stand for the six that were given, beside one that wasn't.
    assert [result[key] for key in ("accuracy", "items", "failed", "unlabelled", "complete")] == [
        pytest.approx(3 / 4 * 6 / 7),
        5,
        1,
        2,
        False,
    ]
    assert {name: (each["accuracy"], each["items"]) for name, each in result["by_class"].items()} == {
        "addressing": (1, 1),
        "ambiguous": (0, 1),
        "advancing": (0.5, 2),
        "none": (1, 1),
    }


def test_grounding_a_prompt_follows_its_forecast_and_not_its_label(chat, tmp_path, admin_client):
    run("load", "s", settings.FIXTURES_DIR / "rifts_prompts.csv")
    judge = labeller(lambda text: ["clarification"] * ("?" in text))
    chat.decide = lambda body: (
        judge(body)
        if body["model"] == "judge"
        else ("Which?" if "clarify" in body["messages"][0]["content"] else "Done.", "stop")
    )
    command = ["rifts", "s", "--model", "m", "--labeller", "judge", "--ground", "--json", "--yes"]
    with pytest.raises(CommandError, match="40 prompts have no forecast"):
        run(*command)
    forecasts = [
        {"instruction": each.turns[0], "forecast": "ambiguous"}
        for each in Study.objects.get().dialogues.all()
    ]
    run("forecast", "s", "--load", write_jsonl(tmp_path / "f.jsonl", forecasts))
    result = json.loads(run(*command)[0])
    assert [each["accuracy"] for each in result["systems"].values()] == [0.25, 0.5]
    assert (result["difference"]["difference"], result["by_class"]["none"]["accuracy"]) == (0.25, 0)
    assert {
        (len(body["messages"]), body["temperature"]) for body in chat.charged if body["model"] == "m"
    } == {(1, 0)}
    wrong = admin_client.get(reverse("admin:study_read", args=[Study.objects.get().pk, 1]), {"show": "rifts"})
    assert "40 dialogues" in wrong.text


@pytest.mark.long
@pytest.mark.once
def test_a_forecaster_learns_what_can_be_learned_and_makes_a_benchmark(tmp_path):
    openings = ["Fix it, number {}", "Explain tides, part {}"]
    load(
        [
            {"id": n, "turns": [f"user: {openings[n % 2].format(n)}", "bot: So.", "user: Hm."]}
            for n in range(20)
        ]
    )
    rows = [
        [n, 3, "x", *("yes" if act == ("repair", "follow_up")[n % 2] else "no" for act in ACTS)]
        for n in range(20)
    ]
    load_labels(tmp_path, "rifts", [["dialogue_id", "turn", "rater", *ACTS], *rows])
    prompts = {"Fix it now": "addressing", "Explain tides": "advancing", "Fix it, please": "advancing"}
    load([{"instruction": text, "label": label} for text, label in prompts.items()], name="other")
    result = reflect.study("s").forecast(
        round=1, speaker="user", apply="other", export=tmp_path / "b.parquet"
    )
    assert (result["auroc"], result["items"], result["better_than_chance"]) == (1, 20, True)
    run("load", "benchmark", tmp_path / "b.parquet")
    labels = {
        each.turns[0]: each.metadata["label"] for each in Study.objects.get(name="benchmark").dialogues.all()
    }
    assert labels == {"Fix it now": "addressing", "Explain tides": "advancing"}
    with pytest.raises(CommandError, match="would give away their labels"):
        run("forecast", "s", "--round", 1, "--speaker", "user", "--apply", "benchmark")
    load_labels(
        tmp_path,
        "rifts",
        [
            ["dialogue_id", "turn", "rater", "restart"],
            *([n, 3, "x", "yes" if n % 4 < 2 else "no"] for n in range(20)),
        ],
    )
    assert (
        "no better than chance"
        in run("forecast", "s", "--round", 1, "--speaker", "user", "--criterion", "restart")[0]
    )


@pytest.mark.parametrize(("name", "surest"), [("b.csv", "Fix it"), ("b.jsonl", "- Fix this")])
def test_an_exported_benchmark_loads_with_its_prompts_unchanged(tmp_path, name, surest):
    forecasts = [("Fix it", "addressing", 0.8), ("- Fix this", "addressing", 0.9)]
    written, note = export_surest(forecasts, 1, tmp_path / name)
    run("load", "benchmark", tmp_path / name)
    assert [each.turns[0] for each in Study.objects.get().dialogues.all()] == written == [surest]
    assert note.startswith("Passed over 1 prompt") == (name == "b.csv")
    with pytest.raises(ReflectError, match="which hold every prompt"):
        export_surest(forecasts[1:], 1, tmp_path / "none.csv")


def test_a_run_with_other_settings_gets_a_name_of_its_own(chat):
    log_study(1)
    judge = labeller(lambda text: [])
    chat.decide = lambda body: judge(body) if body["model"] == "l" else ("Fine.", "stop")
    command = ["grounding", "s", "--model", "m", "--labeller", "l", "--json", "--yes", "--speaker"]
    run(*command, "bo")
    assert "0 calls" in run(*command, "Bo")[1]
    with pytest.raises(CommandError, match="--name"):
        run(*command, "bo", "--temperature", 0)
    assert list(json.loads(run(*command, "bo", "--temperature", 0, "--name", "cold")[0])["systems"]) == [
        "m-cold-as-bo"
    ]


def test_an_interval_without_width_is_not_shown():
    assert with_interval(0, (0, 0), "+.0f") == "+0 (no interval)"
    assert with_interval(0, (0, 0.2)) == "0% (0% to 20%)"

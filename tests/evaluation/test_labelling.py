import csv
import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.models import Task
from evaluation.models import Call, Item
from tests.support.labels import (
    ACT,
    BETTER,
    COUNSELLING,
    last_round,
    load_labels,
    log_records,
    log_study,
    to_label,
)
from tests.support.people import fields_of
from tests.support.studies import export, finished_study, load, run

pytestmark = pytest.mark.django_db(transaction=True)
HEAD = ["dialogue_id", "turn", "rater", "act", "warmth"]


def by_punctuation(body):
    return json.dumps({"act": "question" if "?" in to_label(body)["text"] else "other", "warmth": 3}), "stop"


def label(*options):
    return run("label", "s", "--rubric", "counselling", "--model", "tiny", "--yes", *options)


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        (
            "[{key: a, question: A, type: choice, options: [x]}]",
            "line 3: criteria.1.options: Give at least two",
        ),
        ("[{key: turn, question: A}]", "“turn” is taken"),
        ("[{key: a, question: A, type: preference}]", "A rubric for pairs"),
        ("[{key: a, question: A, type: scale, points: 5000}]", "criteria.1.points"),
    ],
)
def test_a_bad_rubric_is_refused_by_line(tmp_path, criteria, message):
    (tmp_path / "r.yaml").write_text(f"name: r\ntarget: turn\ncriteria: {criteria}")
    with pytest.raises(CommandError, match=message):
        run("rubric", tmp_path / "r.yaml")


def test_a_model_is_measured_against_people_and_never_counted_as_one(chat, tmp_path, page):
    log_study()
    chat.decide = by_punctuation
    assert "8 calls" in label("--speaker", "al", "--dry-run")[1]
    assert (chat.charged, Item.objects.count()) == ([], 0)
    for _ in range(2):
        label("--speaker", "al")
    assert len(chat.charged) == Call.objects.count() == 8
    assert last_round()["shares"]["act"]["question"] is None
    people = [
        ["d0", 1, "x", "question", 2],
        ["d0", 3, "x", "Reflection", "n/a"],
        ["d1", 1, "x", "question", "4.0"],
        ["d1", 3, "x", "question", ""],
    ]
    load_labels(tmp_path, "counselling", [HEAD, *people])
    result = last_round()
    # F1 is 0.8 for question and 0 for the others. Agreement is 1/2, and 3/8 by chance.
    assert [
        result["models"]["tiny"]["act"][key] for key in ("macro_f1", "cohen_kappa", "items")
    ] == pytest.approx([0.8 / 3, 0.2, 4])
    assert result["shares"]["act"] == {"question": 0.75, "reflection": 0.25, "other": 0}
    assert result["corrected"] == {}
    load_labels(tmp_path, "counselling", [HEAD, *people], "--random-sample")
    corrected = last_round()["corrected"]["tiny"]["act"]["question"]
    assert (corrected["model_share"], corrected["estimate"]) == (0.5, 0.75)
    assert "model-labelled by tiny" in page("round", None, 1).text
    assert "3.00 (" in run("ratings", "s")[0]


def test_an_unusable_answer_is_retried_and_then_missing(chat, admin_client):
    study = log_study(1)
    chat.script = [
        ("I can't say.", "stop"),
        ('{"act": "song", "warmth": 1}', "stop"),
        ('{"act": "other"}', "stop"),
        ("", "stop"),
    ]
    chat.script.append(('```json\n{"act": "Other", "warmth": "2"}\n```', "stop"))
    assert "labelled 1 item in round 1. Missing: 1." in label("--speaker", "Bo", "--concurrency", 1)[0]
    assert [(each["turn"], each["act"], each["model"]) for each in export("--format", "labels")] == [
        (4, "other", True)
    ]
    assert "act: other" in admin_client.get(reverse("admin:study_read", args=[study.pk, 1])).text


def test_pairs_are_asked_in_both_orders_and_a_fickle_answer_is_a_tie(chat):
    finished_study(2)
    reflect.rubric(BETTER)

    def decide(body):
        first = to_label(body)["reply_A"]
        return json.dumps({"better": "A" if first.startswith("Lively") or " 0." in first else "B"}), "stop"

    chat.decide = decide
    reflect.study("s").label("better", model="tiny", yes=True)
    [rate] = last_round()["win_rates"]
    assert [rate[key] for key in ("system", "wins", "ties", "losses", "rate")] == ["original", 0, 1, 1, 0.25]
    assert sorted(each["better"] for each in export("--format", "labels")) == ["reflect", "tie"]


def test_labels_survive_an_export_and_a_bad_file_stores_nothing(tmp_path):
    log_study()
    with pytest.raises(
        CommandError, match=r"(?s)line 2: `act` is “song”.*line 3: `turn` is 0.*line 4: the study has no"
    ):
        load_labels(
            tmp_path,
            "counselling",
            [HEAD, ["d0", 1, "x", "song", 1], ["d0", 0, "x", "other", 1], ["d9", 1, "x", "other", 1]],
        )
    load_labels(tmp_path, "counselling", [HEAD, ["d0", 1, "x", "other", 1], ["d0", 1, "y", "other", 5]])
    load_labels(tmp_path, "counselling", [HEAD, ["d0", 1, "", "question", ""]], "--as-model", "gpt")
    run("export", "s", "--format", "labels", "-o", tmp_path / "out.csv")
    load(log_records(4), name="copy")
    run("load_labels", "copy", tmp_path / "out.csv", "--rubric", "counselling")
    assert export("--format", "labels", name="copy") == export("--format", "labels")
    assert list(last_round("copy")["models"]) == ["gpt"]


def test_people_get_a_random_sample_of_a_models_round_from_the_admin(chat, page):
    log_study(10)
    chat.decide = by_punctuation
    form = fields_of(page("label")) | {"rubric": "counselling", "model": "tiny"}
    shown = page("label", form)
    assert "40 calls" in shown.text
    page("label", form | {"confirm": shown.one("[name=confirm]").get("value")})
    run("sweep")
    assert "tiny has labelled 40 items" in page("runs").text
    form = fields_of(page("rate")) | {"round": 1, "limit": 7, "raters": 2}
    page("rate", form | {"confirm": page("rate", form).one("[name=confirm]").get("value")})
    run("rate", "s", "--round", 1, "--limit", 5)
    assert (Item.objects.exclude(task=None).count(), set(Task.objects.values_list("places", flat=True))) == (
        12,
        {2},
    )


@pytest.mark.long
@pytest.mark.once
def test_a_classifier_learns_from_people_and_labels_the_rest(tmp_path):
    log_study(8)
    rows = [
        [f"d{n}", turn, "x", act, ""] for n in range(5) for turn, act in ((1, "question"), (3, "reflection"))
    ]
    load_labels(tmp_path, "counselling", [HEAD, *rows])
    assert (
        "act: macro-F1 1.000 on 10 items"
        in run("label", "s", "--rubric", "counselling", "--learn", "--speaker", "Al")[0]
    )
    predicted = {
        (each["turn"], each["act"]) for each in export("--format", "labels") if each["dialogue_id"] == "d7"
    }
    assert predicted == {(1, "question"), (3, "reflection")}


@pytest.mark.once
def test_annomis_labels_give_its_known_agreement(real_data, tmp_path):
    run("load", "s", real_data / "annomi_full.csv")
    options = [["question", "reflection", "therapist_input", "other"], ["change", "neutral", "sustain"]]
    keys = ["main_therapist_behaviour", "client_talk_type"]
    reflect.rubric(
        {
            "name": "mi",
            "target": "turn",
            "criteria": [ACT | {"key": key, "options": own} for key, own in zip(keys, options, strict=True)],
        }
    )
    with (real_data / "annomi_full.csv").open(newline="") as file:
        rows = [
            [row["transcript_id"], int(row["utterance_id"]) + 1, row["annotator_id"], *map(row.get, keys)]
            for row in csv.DictReader(file)
        ]
    load_labels(tmp_path, "mi", [[*HEAD[:3], *keys], *rows])
    assert list(last_round()["fleiss_kappa"].values()) == pytest.approx([0.7365, 0.4669], abs=5e-5)


def test_a_reworded_rubric_opens_a_new_round_once_and_says_so(chat):
    log_study(1)
    chat.decide = by_punctuation
    label()
    reflect.rubric(COUNSELLING | {"introduction": "Read each turn twice."})
    assert "new round, because the rubric has been reworded since Round 1" in label()[1]
    assert "0 calls" in label()[1]
    assert ["twice" in body["messages"][0]["content"] for body in chat.charged] == [False] * 4 + [True] * 4


def test_a_round_about_one_speaker_says_so_and_its_export_adds_nothing(chat, tmp_path):
    log_study(1)
    chat.decide = by_punctuation
    label("--speaker", "Al")
    assert "about the turns of Al alone" in label()[1]
    load_labels(tmp_path, "counselling", [HEAD, ["d0", 1, "x", "question", 2]])
    before = last_round()
    run("export", "s", "--format", "labels", "-o", tmp_path / "all.csv")
    assert (
        "2 labels by 1 rater" in run("load_labels", "s", tmp_path / "all.csv", "--rubric", "counselling")[0]
    )
    assert last_round() == before


def test_a_model_that_stored_no_label_is_not_called_unchecked(chat):
    log_study(1)
    chat.script = [404] * 4
    with pytest.raises(CommandError, match="404"):
        label()
    assert "unchecked" not in run("ratings", "s")[0]


@pytest.mark.long
def test_a_classifier_learns_from_the_round_that_has_labels(tmp_path, page):
    log_study()
    rows = [[f"d{n}", turn, "x", act, ""] for n in range(2) for turn, act in ((1, "question"), (2, "other"))]
    load_labels(tmp_path, "counselling", [HEAD, *rows])
    run("rate", "s", "--rubric", "counselling")
    assert "has labelled round 1" in run("label", "s", "--rubric", "counselling", "--learn")[0]
    with pytest.raises(CommandError, match="keeps its own items and rubric"):
        run("rate", "s", "--round", 1, "--rubric", "ssi")

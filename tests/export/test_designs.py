"""Exports and reports of studies with conditions, several sets or cuts, and a model's drafts."""

import csv
import json
from collections import Counter

import pytest
import yaml
from pyarrow.parquet import read_table

import reflect
from collection.models import Assignment, Batch, Inference, Response, Study
from collection.workers.exclusion import leave_out
from quality.reports.disclosure import disclosure
from quality.review.decisions import drop_response
from tests.support.designs import WITH_A_CONTROL, condition_of, controlled, designed, fill_stage_2, redesign
from tests.support.people import responses
from tests.support.studies import (
    dialogue,
    export,
    finished_study,
    join,
    judge,
    let_holds_run_out,
    ready_for_stage_2,
    run,
    status,
)

pytestmark = pytest.mark.django_db(transaction=True)
PLAIN = {"name": "plain"}


def texts_by_condition():
    return dict(Response.objects.values_list("text", "assignment__task__condition"))


def training(name):
    return {row["completion"][0]["content"]: row for row in export("--format", name, "--split", "all")}


def test_every_reply_is_exported_once_with_its_condition_and_a_controls_with_no_inference():
    conditions = [*WITH_A_CONTROL, PLAIN]
    fill_stage_2(controlled(conditions=conditions, votes_required=1, inferences_per_question=2))
    written = texts_by_condition()
    assert Counter(written.values()) == {"reflect": 10, "reflex": 10, "plain": 10}

    flat, raw = export("--format", "flat"), export("--format", "raw")
    for rows in (flat, [row for row in raw if row["kind"] == "response" and row["exported"]]):
        assert sorted((row["response"], row["condition"]) for row in rows) == sorted(written.items())
        assert all((row["inference"] is None) == (row["condition"] == "reflex") for row in rows)
        assert set(Counter((row["condition"], row["set"]) for row in rows).values()) == {5}
    assert {row["condition"] for row in raw if row["kind"] == "inference"} == {None}

    examples, plain = training("training"), training("training_plain")
    assert {text: row["condition"] for text, row in examples.items()} == written
    assert all((row == plain[text]) == (written[text] == "reflex") for text, row in examples.items())
    assert "choose the rows by their condition" in run("export", "s", "--format=training", "--split=all")[1]

    records, found = export(), []
    assert [(each["id"], each["set"], each["reaction_4"]) for each in records] == [
        ("d1", 1, "sad by writer 0"),
        ("d1", 2, "sad by writer 1"),
    ]
    for each in records:
        assert each["control_conditions"] == ["reflex"] * 5
        found += zip(each["control_responses"], each["control_conditions"], strict=True)
        for n in range(1, 6):
            assert sorted(each[f"conditions_{n}"]) == ["plain", "reflect"]
            found += zip(each[f"responses_{n}"], each[f"conditions_{n}"], strict=True)
    assert sorted(found) == sorted(written.items())

    facts = disclosure(Study.objects.get())
    assert [bar.text for bar in facts.funnel[1:4:2]] == ["10 of 10 possible", "30 of 30 possible"]
    assert (facts.status.inferences.fully_judged, dict(facts.method)["Votes per inference"]) == (10, "2")


@pytest.mark.long
@pytest.mark.once
def test_typed_files_and_the_release_have_every_field_of_a_design(tmp_path):
    fill_stage_2(controlled(votes_required=1, inferences_per_question=2, show=["context"]), objects_to=[1])
    Inference.objects.filter(text__startswith="sad").update(draft="sad", drafted_by="m", draft_use="edited")
    for name in ("reflect", "flat", "raw", "replacements", "wordings"):
        run("export", "s", "--format", name, "-o", tmp_path / "t.parquet")
        typed, lines = read_table(tmp_path / "t.parquet").to_pylist(), export("--format", name)
        untimed = [{key: value for key, value in row.items() if "_at" not in key} for row in typed + lines]
        assert untimed[: len(typed)] == untimed[len(typed) :] != []
    run("export", "s", "--format", "release", "-o", tmp_path / "out")
    assert list(map(json.loads, (tmp_path / "out/data/train.jsonl").read_text().splitlines())) == export()
    card = (tmp_path / "out/README.md").read_text()
    features = yaml.safe_load(card.split("---\n")[1])["dataset_info"]["features"]
    assert [each["name"] for each in features] == list(export()[0])
    assert {"name": "set", "dtype": "int64"} in features
    for told in ["which workers saw", "are based on no inference", "a model's drafts", "| Split | Records |"]:
        assert told in card
    assert "did not see" not in card


@pytest.mark.long
def test_a_controls_replies_outlast_the_inferences_beside_them_or_are_reported(admin_user):
    fill_stage_2(controlled(votes_required=1, inferences_per_question=2))
    first, second = Assignment.objects.filter(task__stage=1).order_by("pk")
    leave_out(first, actor=admin_user, reason="Careless")
    assert [(each["reaction_4"], len(each["control_responses"])) for each in export()] == [
        (None, 5),
        ("sad by writer 1", 5),
    ]
    leave_out(second, actor=admin_user, reason="Careless")
    printed, notes = run("export", "s")
    assert (printed, "10 responses of a control" in notes) == ("", True)
    assert len(export("--format", "flat")) == 10


def test_raw_names_the_batch_and_the_wording_that_each_row_saw():
    link = ready_for_stage_2()
    judge(link, "early")
    redesign(wording={"stage_2": "Newer words."})
    judge(link, "late")
    texts = {row["wording_version"]: row for row in export("--format", "wordings")}
    rows, batches = export("--format", "raw"), list(Batch.objects.order_by("pk").values_list("pk", flat=True))
    shown = [(row["batch"], texts[row["wording_version"]]) for row in rows[:3]]
    assert [(batch, each["kind"], each["text"] == "Newer words.") for batch, each in shown] == [
        (batches[0], "stage_1", False),
        (batches[1], "stage_2", False),
        (batches[1], "stage_2", True),
    ]
    assert not {"condition", "set", "author", "draft", "cut_of"} & rows[0].keys()
    assert "conditions" not in status()


@pytest.mark.once
def test_loaded_work_saw_no_wording_and_its_drafts_never_pass_for_a_persons_writing():
    study = finished_study(1)
    assert {row["wording_version"] for row in export("--format", "raw")} == {None}
    for position, use in enumerate(Inference.DraftUse, start=1):
        Inference.objects.filter(question__position=position).update(
            draft="Hm", drafted_by="m", draft_use=use
        )
    fields = ["author", "draft_use", "draft", "drafted_by"]
    expected = [
        ["model:m", "accepted", "Hm", "m"],
        ["model:m+person", "edited", "Hm", "m"],
        ["person", "written_anew", "Hm", "m"],
        *[["person", None, None, None]] * 2,
    ]
    [record] = export()
    assert [[record[f"{name}_{n}"] for name in fields] for n in range(1, 6)] == expected
    raw = export("--format", "raw")[::3]
    for rows in (raw, export("--format", "flat")[::2], list(training("training_plain").values())[::2]):
        assert [[row[name] for name in fields] for row in rows] == expected
    results = dict(disclosure(study).results)
    assert results["Drafts by m"] == "1 accepted, 1 edited, 1 written anew"
    assert results["Inferences by person"].startswith("3;")


def test_replacements_are_exported_with_their_replies_and_marked_as_unjudged(admin_user, tmp_path):
    link = ready_for_stage_2()
    for name, objects_to in {"a": [1, 2, 3], "b": [1], "out": [4]}.items():
        join(link, name).submit(responses(name, objects_to=objects_to))
    leave_out(Assignment.objects.latest("pk"), actor=admin_user, reason="Careless")
    drop_response(Response.objects.get(replacement="Something else 3 a"), actor=admin_user, reason="Rude")
    rows = list(reflect.study("s").export("replacements"))
    names = ["replacement", "response", "judged", "rejected_inference", "rejected_verdict"]
    assert [[row[name] for name in names] for row in rows] == [
        ["Something else 1 a", "Tell me more about part 1 a", False, "kind and patient", "filtered"],
        ["Something else 1 b", "Tell me more about part 1 b", False, "kind and patient", "filtered"],
        ["Something else 2 a", "Tell me more about part 2 a", False, "They had a long week.", "undecided"],
    ]
    run("export", "s", "--format", "replacements", "-o", tmp_path / "r.csv")
    assert next(csv.reader((tmp_path / "r.csv").read_text().splitlines())) == list(rows[0])


@pytest.mark.long
def test_a_vote_without_a_reply_is_no_replacement():
    judges = ready_for_stage_2(1, "--judgments-only")
    join(judges, "a").submit(responses(objects_to=[1]))
    assert (status()["objections"], export("--format", "replacements")) == (1, [])


@pytest.mark.long
def test_each_cut_names_its_conversation():
    link = designed([dialogue(1, base_turn=[1, 3])], votes_required=1)
    fill_stage_2(link)
    for rows in (export(), export("--format", "dialogues")):
        assert [(row["id"], row["cut_of"]) for row in rows] == [("d1", "d1"), ("d1@3", "d1")]
    for rows in (export("--format", "flat"), export("--format", "raw"), training("training").values()):
        assert {(row["cut_of"], row["base_turn"]) for row in rows} == {("d1", 1), ("d1", 3)}
    assert (status()["conversations"], status()["dialogues"]) == (1, 2)


@pytest.mark.long
def test_each_conditions_workers_leavers_and_responses_are_shown_everywhere(page):
    link = controlled(votes_required=1)
    join(link, "leaver")
    let_holds_run_out(past_the_grace=True)
    run("sweep")
    fill_stage_2(link)
    lost = condition_of("leaver")
    counts = {
        each["name"]: (each["workers"], each["left"], each["responses"], each["possible"])
        for each in status()["conditions"]
    }
    assert counts == {"reflect": (1, 0, 5, 5), "reflex": (1, 0, 5, 5), lost: (2, 1, 5, 5)}
    for text in (run("status", "s")[0], run("report", "s")[0].partition("<h2>LaTeX")[0]):
        assert "2 drawn, of whom 1 left" in text
        assert text.count("5 of 5 possible; 0 dropped") == 2
    assert "Stage 2 overview, shown for 3 workers" in text
    assert "Stage 2 instructions (reflex), shown for 1 assignment" in text
    rows = page("overview").tree.cssselect("#conditions tbody tr")
    assert [[cell.text_content() for cell in row[1:3]] for row in rows] == [
        [str(count) for count in counts[name][:2]] for name in ("reflect", "reflex")
    ]

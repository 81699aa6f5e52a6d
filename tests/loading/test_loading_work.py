"""Finished studies and MTurk batch results."""

import csv
import html
import json
import sys

import pytest
from django.core.management import CommandError
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from collection.models import Assignment, Response, Study
from collection.studies import embeddings
from tests.support.people import INFERENCES, Page
from tests.support.studies import (
    dialogue,
    export,
    finished_study,
    join,
    judge,
    launch,
    load,
    needs_postgresql,
    run,
    status,
    write_jsonl,
)

pytestmark = pytest.mark.django_db
SHOWN = "<br>Sam: Guess what, number 1!<br>Friend: What is it?<br>Sam: I got job number 1.<br>"


def test_the_published_file_loads_as_a_finished_study_with_the_published_figures(real_data, monkeypatch):
    monkeypatch.setattr(embeddings, "load_model", lambda name: sys.exit("The model was loaded."))
    path = real_data / "reflect_release.json"
    assert "record 600 repeats record 1" in run("load", "s", path)[1]
    assert "Added 0 assignments" in run("load", "s", path)[0]
    found = status()
    assert [found[name] for name in ("dialogues", "votes", "objections", "responses")] == [
        599,
        8935,
        245,
        8668,
    ]
    assert Response.objects.exclude(replacement="").count() == 245
    report = Page("", 200, run("report", "s")[0], {}).text
    for figure in ("2,995", "8,935", "216 (7.2%)", "2,969 / 25 / 1", "8,668", "0.111, over 2,945"):
        assert figure in report
    assert "Stage 1 workersNot in the data" in report
    assert export()[0]["dialogue"] == json.loads(path.read_text())[0]["dialogue"]


text = (
    st.text(st.characters(codec="utf-8", exclude_characters="\x00"), min_size=1).map(str.strip).filter(bool)
)
reply = text | st.just("New reaction: a || Response based on new reaction: b")
answer = st.just((None, [])) | st.tuples(text, st.lists(reply, max_size=4))


@pytest.mark.long
@settings(max_examples=20)
@pytest.mark.once
@given(
    talks=st.lists(st.tuples(text, text, st.none() | text), min_size=1, max_size=3),
    answers=st.lists(answer, min_size=1, max_size=6),
)
def test_any_text_keeps_its_place_through_a_reflect_export_and_load(tmp_path, talks, answers):
    name = f"s{Study.objects.count()}"
    records = [
        {
            "id": str(index),
            "context": context,
            "speaker": "Sam",
            "utterances": [turn],
            "original_response": original,
        }
        | {"dialogue": f"<br>Sam: {html.escape(turn, quote=False)}<br>"}
        | {f"reaction_{n}": reaction for n, (reaction, _) in enumerate(answers, start=1)}
        | {f"responses_{n}": replies for n, (_, replies) in enumerate(answers, start=1)}
        for index, (context, turn, original) in enumerate(talks)
    ]
    run("load", name, write_jsonl(tmp_path / "in.jsonl", records))
    run("export", name, "-o", tmp_path / "out.jsonl")
    run("load", f"{name}-copy", tmp_path / "out.jsonl")
    assert export(name=name) == export(name=f"{name}-copy") == records


def test_a_simulated_export_stays_simulated(tmp_path):
    record = {
        "speaker": "Sam",
        "utterances": ["Hi"],
        "reaction_1": "glad",
        "responses_1": [],
        "simulated": True,
    }
    run("load", "s", write_jsonl(tmp_path / "in.jsonl", [record]))
    assert export()[0]["simulated"]


@pytest.fixture
def results(tmp_path):
    def results(rows, *options):
        fixed = {
            "HITId": "H1",
            "AssignmentStatus": "Approved",
            "AcceptTime": "Tue Mar 05 09:07:31 PST 2024",
            "SubmitTime": "2024-03-05 17:09:01 UTC",
        }
        rows = [fixed | {"AssignmentId": f"3{row['WorkerId']}"} | row for row in rows]
        path = tmp_path / "Batch_1_batch_results.csv"
        with path.open("w", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerows([[*rows[0], "Approve", "Reject"], *(row.values() for row in rows)])
        return run("load", "s", path, *options)

    return results


def written(worker_id, **cells):
    answers = {f"Answer.q{n}": each for n, each in enumerate(INFERENCES, start=1)}
    return {"WorkerId": worker_id, "Input.dialogue": SHOWN, **answers, **cells}


def judged(worker_id, **cells):
    row = {"WorkerId": worker_id, "Input.dialogue": SHOWN}
    for n, inference in enumerate(INFERENCES, start=1):
        row |= {
            f"Input.reaction_{n}": inference,
            f"Answer.reaction_{n}": "{}",
            f"Answer.response_{n}": f"Reply {n}",
        }
    return row | cells


STAGE_1 = ["--stage", 1, *(f"--column=answer_{n}=Answer.q{n}" for n in range(1, 6))]


@pytest.mark.django_db(transaction=True)
def test_half_finished_mturk_work_goes_on_through_a_link(results):
    load(2)
    rows = [written("AEVE", AssignmentStatus="Rejected"), written("AANN")]
    results(rows, *STAGE_1)
    assert "Added 0 assignments" in results(rows, *STAGE_1)[0]
    results([judged("ABOB", **{"Answer.reaction_1": "bold"}), judged("AANN")], "--stage", 2)
    work = Assignment.objects.order_by("pk").values_list("worker__platform_id", "status", "seconds")
    assert list(work) == [
        ("AEVE", "excluded", 90),
        ("AANN", "counted", 90),
        ("ABOB", "counted", 90),
        ("AANN", "excluded", 90),
    ]
    assert (status()["dialogues"], status()["objections"]) == (2, 1)

    assert join(launch(1), "new").page.turns == dialogue(2)["turns"][:3]
    link = launch(2)
    assert [join(link, name).page.stage for name in ("AANN", "ABOB")] == [None, None]
    for name in "cde":
        judge(link, name)
    assert [len(export()[0][f"responses_{n}"]) for n in (1, 2)] == [2, 3]
    assert "ABOB" not in run("owed", "s")[0]


def test_stage_2_results_alone_bring_their_inferences_with_them(results):
    results([judged(name) for name in ("AA", "AB", "AC", "AD")], "--stage", 2)
    assert (export()[0]["reaction_4"], status()["responses"], status()["surplus_assignments"]) == (
        "sad",
        15,
        1,
    )


def test_answers_inside_task_answers_are_found_and_a_blank_one_is_reported(results):
    cell = json.dumps([{"q1": "kind", "q2": "", "q3": "a party", "q4": "glad", "q5": "proud"}])
    _, warnings = results([{"WorkerId": "AA", "Input.dialogue": SHOWN, "Answer.taskAnswers": cell}], *STAGE_1)
    assert ("line 2: blank, and so not stored: `answer_2`" in warnings, status()["inferences"]["total"]) == (
        True,
        4,
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([written("AA")], [], "--stage 1.\n.*--stage 2"),
        ([written("AA")], ["--stage", 1], "--column answer_1="),
        ([written("AA", SubmitTime="soon")], STAGE_1, "`SubmitTime` is “soon”"),
        (
            [judged("AA"), judged("AB", **{"Input.reaction_2": "Other"})],
            ["--stage", 2],
            "line 3: inference 2 is not",
        ),
    ],
)
def test_results_that_cannot_be_placed_store_nothing(results, rows, options, message):
    with pytest.raises(CommandError, match=message):
        results(rows, *options)
    assert not Study.objects.exists()


def test_a_later_download_brings_its_rejections(results):
    results([written("AA", AssignmentStatus="Submitted")], *STAGE_1)
    assert "since been rejected" in results([written("AA", AssignmentStatus="Rejected")], *STAGE_1)[1]
    assert status()["inferences"]["total"] == 0


def test_results_find_their_dialogue_though_its_base_turn_differs(results):
    load([dialogue(1, base_turn=1)])
    results([written("AA")], *STAGE_1)
    assert [(each["id"], each["base_turn"]) for each in export("--format", "dialogues")] == [("d1", 3)]


def test_a_new_study_loses_no_question_to_answers_that_were_not_mapped(results):
    with pytest.raises(CommandError, match=r"unless you map them: Answer.q_3, Answer.q_4, Answer.q_5"):
        results([written("AA")], *STAGE_1[:4])
    assert not Study.objects.exists()
    assert (
        "not read unless you map them: Answer.mood."
        in results([written("AA", **{"Answer.mood": "ok"})], *STAGE_1)[1]
    )
    assert "not read" not in results([judged("AB")], "--stage", 2)[1]


def test_a_slip_in_the_mapping_or_the_order_changes_nothing(results):
    study = load(1)
    with pytest.raises(CommandError, match="answers to 2 questions, but the study has 5"):
        results([written("AA")], *STAGE_1[:4])
    cell = json.dumps([{"response_1": "A reply", "ok": "no"}])
    with pytest.raises(CommandError, match="no `ok` to map"):
        results([{"WorkerId": "AB", "Answer.taskAnswers": cell}], "--stage", 2, "--column", "plausible_1=ok")
    results([judged("AB")], "--stage", 2)
    with pytest.raises(CommandError, match="Load Stage 1 first"):
        results([written("AA")], *STAGE_1)
    assert study.questions.count() == 5


@pytest.mark.lab
@needs_postgresql
def test_postgres_knows_the_size_of_loaded_work_at_once():
    finished_study(7)
    cursor = connection.cursor()
    cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'collection_response'")
    assert cursor.fetchone() == (70,)

import csv
import io
import json
import subprocess
import sys
import zipfile
from collections import Counter, defaultdict
from datetime import datetime

import openpyxl
import pytest
from django.core.management import CommandError
from django.db.models import Value
from django.db.models.functions import Concat
from django.urls import reverse
from pyarrow.parquet import read_table

from collection.models import Assignment, Dialogue, Response, Study
from collection.workers.exclusion import leave_out
from conversation.export import TALK_FORMATS
from quality.export.output import FORMATS
from quality.models import Flag
from tests.support.designs import redesign
from tests.support.labels import load_labels, log_study
from tests.support.people import Page, responses
from tests.support.studies import export, join, judge, launch, let_holds_run_out, load, run, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)
FORMULA = '=HYPERLINK("nice one")\x0bthen'


@pytest.fixture
def study(admin_user):
    """Inference 1 is filtered, and there is surplus and excluded work."""
    study = load(1)
    join(launch(1, "--reward", "0.50"), "writer").work_to_the_end()
    link = launch(2)
    judge(link, "out")
    leave_out(Assignment.objects.last(), actor=admin_user, reason="Careless")
    late = join(link, "late")
    let_holds_run_out()
    run("sweep")
    join(link, "a").submit(responses(objects_to=[1]) | {"response_2": FORMULA})
    judge(link, "b", objects_to=[1])
    judge(link, "c")
    late.submit(responses())
    flagged = Response.objects.get(text=FORMULA)
    Flag.objects.create(
        study=study, assignment=flagged.assignment, response=flagged, kind="unrelated", priority=1
    )
    Assignment.objects.update(seconds=100)
    study.workers.update(platform_id=Concat(Value("SECRET-"), "platform_id"))
    return study


def many_dialogues(tmp_path):
    records = [
        {
            "id": str(n),
            "context": f"Event {n // 2}",
            "speaker": "Sam",
            "utterances": [f"Hi {n}"],
            "original_response": None,
        }
        | {"reaction_1": "glad", "responses_1": ["Yes!", "Really?"], "reaction_2": None, "responses_2": []}
        for n in range(100)
    ]
    run("load", "s", write_jsonl(tmp_path / "in.jsonl", records))


def test_flat_has_a_row_for_each_response_and_a_formula_stays_text(study, tmp_path):
    rows = export("--format", "flat")
    assert len(rows) == 12
    assert rows[0] == {
        "dialogue_id": "d1",
        "dimension": "Prerequisites",
        "question": "What might have happened before?",
        "inference": "They had a long week.",
        "response": FORMULA,
        "worker": study.workers.get(platform_id="SECRET-a").pseudonym,
        "yes_votes": 3,
        "no_votes": 0,
        "spot_check": "not sampled",
        "flags": ["unrelated"],
    }
    for name in ("f.csv", "f.xlsx"):
        run("export", "s", "--format", "flat", "-o", tmp_path / name)
    with (tmp_path / "f.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["response"] == f"'{FORMULA}"
    cell = openpyxl.load_workbook(tmp_path / "f.xlsx").active["E2"]
    assert (cell.data_type, cell.value) == ("s", FORMULA.replace("\x0b", "_x000B_"))


def test_raw_has_everything_and_marks_it(study):
    rows = export("--format", "raw")
    assert Counter((row["kind"], row["status"], row["exported"]) for row in rows) == {
        ("inference", "counted", True): 4,
        ("inference", "counted", False): 1,
        ("response", "counted", True): 12,
        ("response", "counted", False): 1,
        ("replacement", "counted", False): 2,
        ("response", "surplus", False): 5,
        ("response", "excluded", False): 5,
    }
    assert rows[0]["verdict"] == "filtered"


def test_parquet_holds_what_json_lines_does_and_has_its_types_with_no_rows_too(study, tmp_path, monkeypatch):
    monkeypatch.setattr("quality.export.parquet.ROWS_PER_GROUP", 5)
    Study.objects.update(simulated=True)
    Study.objects.create(name="empty", simulated=True)
    study.systems.create(name="mine").outputs.create(
        dialogue=study.dialogues.get(), number=1, text="So.", state="done"
    )
    for name in ("reflect", "flat", "raw", "systems"):
        run("export", "s", "--format", name, "-o", tmp_path / "f.parquet")
        table, expected = read_table(tmp_path / "f.parquet"), export("--format", name)
        for row in expected if name == "raw" else []:
            row["submitted_at"] = datetime.fromisoformat(row["submitted_at"])
        assert table.to_pylist() == expected != []
        run("export", "empty", "--format", name, "-o", tmp_path / "empty.parquet")
        assert set(table.schema) >= set(read_table(tmp_path / "empty.parquet").schema) != set()
    with pytest.raises(CommandError, match=r"Only the formats reflect, flat, .* fit a \.parquet file"):
        run("export", "s", "--format", "training", "--split", "all", "-o", tmp_path / "f.parquet")


def test_parquet_holds_labels(tmp_path):
    log_study(1)
    load_labels(
        tmp_path,
        "counselling",
        [["dialogue_id", "turn", "rater", "act", "warmth"], ["d0", 1, "x", "other", 5]],
    )
    run("export", "s", "--format", "labels", "-o", tmp_path / "f.parquet")
    assert read_table(tmp_path / "f.parquet").to_pylist() == export("--format", "labels") != []


def test_a_training_example_has_the_papers_format_and_chat_messages(study):
    example = export("--format", "training", "--split", "all")[-1]
    assert example["input"] == (
        "<speaker1> Guess what, number 1! <speaker2> What is it? <speaker1> I got job number 1. "
        "<infq> What are you (Friend) feeling now?"
    )
    assert example["target"] == f"<infa> proud <speaker2> {example['messages'][-1]['content']}"
    assert [each["role"] for each in example["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
        "assistant",
    ]


def test_the_split_is_seeded_and_keeps_an_event_on_one_side(tmp_path):
    many_dialogues(tmp_path)
    examples = export("--format", "training", "--split", "all")
    assert Counter(each["split"] for each in examples) == {"train": 120, "validation": 20, "test": 60}
    sides = defaultdict(set)
    for each in examples:
        sides[int(each["dialogue_id"]) // 2].add(each["split"])
    assert {len(each) for each in sides.values()} == {1}
    assert export("--format", "training", "--split", "all") == examples
    Dialogue.objects.update(split="")
    Study.objects.update(seed=1)
    assert export("--format", "training", "--split", "all") != examples


LOAD_WITH_THE_LIBRARIES = """
import json, datasets, mlcroissant
release = datasets.load_dataset("release", cache_dir="cache")
names = ("reflect", "flat")
files = {name: datasets.load_dataset("json", data_files=f"{name}.jsonl", cache_dir="cache") for name in names}
files["parquet"] = datasets.load_dataset("parquet", data_files="flat.parquet", cache_dir="cache")
metadata = mlcroissant.Dataset("release/croissant.json")
print(json.dumps({
    "splits": release.num_rows,
    "rows": {name: each.num_rows["train"] for name, each in files.items()},
    "filtered": [release["test"][0]["reaction_2"], files["reflect"]["train"][0]["responses_2"]],
    "flags": files["parquet"]["train"].features["flags"].feature.dtype,
    "croissant": len(list(metadata.records("validation"))),
}))
"""


@pytest.mark.long
@pytest.mark.once
def test_datasets_loads_the_exports_and_mlcroissant_reads_the_release(tmp_path, monkeypatch):
    many_dialogues(tmp_path)
    for name, path in {"release": "release", "reflect": "reflect.jsonl", "flat": "flat.jsonl"}.items():
        run("export", "s", "--format", name, "-o", tmp_path / path)
    run("export", "s", "--format", "flat", "-o", tmp_path / "flat.parquet")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    printed = subprocess.check_output([sys.executable, "-c", LOAD_WITH_THE_LIBRARIES], cwd=tmp_path)
    assert json.loads(printed) == {
        "splits": {"train": 60, "validation": 10, "test": 30},
        "rows": {"reflect": 100, "flat": 200, "parquet": 200},
        "flags": "string",  # Though no row has one.
        "filtered": [None, []],
        "croissant": 10,
    }


def test_a_release_replaces_an_earlier_one_but_no_other_folder(study, tmp_path):
    for _ in range(2):
        run("export", "s", "--format", "release", "-o", tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("Mine")
    with pytest.raises(CommandError, match="holds other files"):
        run("export", "s", "--format", "release", "-o", tmp_path / "out")
    assert [each.name for each in tmp_path.iterdir()] == ["out"]


def test_the_admin_offers_every_format_and_none_holds_a_platform_id(study, admin_client):
    other = load(1, name="other")  # Work has frozen the first study's settings.
    Study.objects.update(questionnaire=redesign(other.name, questionnaire="about_you").questionnaire)
    own = reverse("admin:study_exports", args=[study.pk])
    offered = Page("", 200, admin_client.get(own).text, {}).tree.xpath("//a/@href")
    kinds = ("/export/", "/report/", "/paper-kit/")
    links = [link for link in offered if link != own and any(kind in link for kind in kinds)]
    absent = [name for name in [*FORMATS, "report", "paper-kit"] if not any(f"/{name}/" in x for x in links)]
    assert absent == list(TALK_FORMATS)  # Only a study with conversations offers these.
    for link in links:
        content = b"".join(admin_client.get(link).streaming_content)
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        elif content.startswith(b"PAR1"):
            content = str(read_table(io.BytesIO(content)).to_pylist()).encode()
        about_others = ("report", "paper-kit", "labels", "systems", "wordings", "questionnaire")
        has_no_dialogue = any(name in link for name in (*about_others, "=validation", "=test"))
        assert (b"d1" in content or has_no_dialogue, b"SECRET" in content) == (True, False)


def test_the_report_is_self_contained_and_leaves_blank_what_it_cannot_know(study):
    Study.objects.update(name="R&D <b>_1")
    report = Page("", 200, run("report", "R&D <b>_1")[0], {})
    assert not report.tree.xpath("//*[@src or @href] | //script")
    for shown in (
        "R&D <b>_1",
        "Stage 2 workers5",
        "Stage 1, 1 assignment: through a link; $0.50 a task.",
        "Consent text, shown for 6 workers",
        "Use common sense",
        "Ethics approvalNot in the data",
        r"Inferences with an objection & 1 (20.0\%) \\",
        r"R\&D <b>\_1",
    ):
        assert shown in report.text
    assert len(report.tree.cssselect("svg")) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "flat", "--split", "test", "-o", "rows.csv"], "Only the training formats have splits"),
        (["--format", "training", "--split", "test", "-o", "."], "A folder gets every split"),
        (["--format", "training", "-o", "all.jsonl"], "-o FOLDER/, or --split"),
        (["--no-inferences"], "-o FOLDER/, or --split"),
        (["--format", "flat", "-o", "rows/"], "is not a file"),
        (["--creator", "Our lab"], "Only a release"),
        (["--format", "raw", "--no-inferences"], "only to the training format"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(study, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CommandError, match=message):
        run("export", "s", *options)
    assert not list(tmp_path.iterdir())

"""Corpora as they are published. The files in `inputs/` are model-written, after real layouts."""

import csv
import io
import json
from pathlib import Path

import pyarrow
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from pyarrow import parquet

from collection.models import Assignment, Dialogue
from evaluation.models import Output
from tests.support.people import answers
from tests.support.studies import dialogue, export, join, judge, launch, load, run, status

pytestmark = [pytest.mark.once, pytest.mark.django_db]
INPUTS = Path(__file__).parent / "inputs"
NONE = ["--base-turn", "none"]


def resaved(name, how, folder):
    text = (INPUTS / name).read_text()
    if how == "windows":
        text = "\ufeff" + text.replace("\n", "\r\n")
    elif how != "as it is" and name.endswith(".csv"):
        head, *rows = csv.reader(io.StringIO(text))
        csv.writer(saved := io.StringIO(), delimiter=how).writerows([[each.upper() for each in head], *rows])
        text = saved.getvalue()
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.fixture(params=["as it is", "windows", ";", "\t"])
def given(request, tmp_path):
    return lambda name: resaved(name, request.param, tmp_path)


def speakers():
    return [" ".join(each["speakers"]) for each in export("--format", "dialogues")]


RIGHT_SPEAKERS = {
    "labels.jsonl": ([], ["A A B A"]),
    "fullwidth.csv": ([], ["A A B A"]),
    "three_people.jsonl": ([], ["Ann Bob Cy Ann Bob Cy"]),
    "aside_named.csv": ([], ["Ana Friend Ana"]),
    "labels_no_speaker.jsonl": (NONE, ["A B A B"]),
    "text_block.jsonl": (["--column", "turns=dialogue", *NONE], ["Ana Bo"]),
    "from_value.json": (NONE, ["human gpt"]),
    "eou.txt": (["--turn-separator", "__eou__"], ["Speaker Friend Speaker Friend"]),
    "one_bad.csv": (NONE, ["Ana Bo", "Ana Ana Bo"]),
}


def test_each_input_has_its_speakers_and_no_label_in_its_text(given):
    for name, (options, expected) in RIGHT_SPEAKERS.items():
        run("load", "s", given(name), *options)
        assert speakers() == expected, name
        assert not {":", "：", "\r"} & set(
            "".join(turn for each in Dialogue.objects.all() for turn in each.turns)
        )
        Dialogue.objects.all().delete()


def test_without_a_context_the_base_turn_is_set_by_a_rule_then_or_later(given):
    assert "--base-turn first" in run("load", "s", given("no_context.csv"))[1]
    assert Dialogue.objects.get().base_turn is None
    run("load", "s", given("no_context.csv"), "--base-turn", "first")
    assert Dialogue.objects.get().base_turn == 1
    load([{"turns": ["A: 1", "A: 2", "B: 3", "A: 4", "A: 5"]}])
    run("select", "s", "--base-turn", "last")
    assert Dialogue.objects.latest("pk").base_turn == 3


def test_rounded_ids_are_refused(given):
    with pytest.raises(CommandError, match="a spreadsheet has rounded the ids"):
        run("load", "s", given("excel_ids.csv"))


def test_results_may_be_in_any_time_zone(given):
    run("load", "s", given("turkle_cet.csv"), "--stage", 1)
    assert f"{Assignment.objects.get().submitted_at:%H:%M %Z}" == "09:02 UTC"


def test_a_systems_file_is_mapped_or_matched_by_turns_and_may_have_an_empty_reply(given):
    run("load", "s", INPUTS / "study.jsonl")
    run(
        "load_system",
        "s",
        "a",
        given("system_columns.csv"),
        "--column",
        "dialogue_id=conv",
        "--column",
        "response=reply",
    )
    run("load_system", "s", "b", given("system_by_turns.jsonl"))
    assert "1 reply (d2)" in run("load_system", "s", "c", given("system_blank.csv"))[1]
    done = Output.objects.filter(state="done").values_list("system__name", "dialogue__public_id")
    assert sorted(done) == [("a", "d1"), ("b", "d1"), ("c", "d1")]


@pytest.mark.django_db(transaction=True)
def test_half_an_emoji_fails_only_its_own_upload(page):
    load(1)
    page(
        "upload",
        {
            "upload": "store",
            "source": SimpleUploadedFile("h.jsonl", (INPUTS / "half_emoji.jsonl").read_bytes()),
        },
    )
    run("sweep")
    assert "line 1: speaker, turn 1 holds U+D83D" in page("upload").text


def messages(who, text, *names):
    return [{who: name, text: f"Line {number}"} for number, name in enumerate(names)]


HH = "\n\nHuman: Hi\n\nAssistant: Steps:\nFirst: boil it\n\nHuman: Thanks"
LAYOUTS = {
    (
    "wildchat.jsonl"
    ): ({"turn": 1, "conversation": messages("role", "content", "user", "assistant")}, [], "user assistant"),
    "esconv.json": ([{"dialog": messages("speaker", "content", "seeker", "seeker", "supporter")}], [], (
    "seeker seeker "
    "supporter"
    )),
    "multiwoz.json": ({"a.json": {"goal": {}, "log": [{"text": "Hi"}, {"text": "Ho"}]}}, [], (
    "Speaker "
    "Friend"
    )),
    "hub.jsonl": ({"turns": {"speaker": [0, 1, 1], "utterance": ["a", "b", "c"]}}, [], "0 1 1"),
    "own.json": ([{"talk": messages("by", "said", "Al", "Bo")}], [(
    "--column=messages=talk"
    ), "--column=speaker=by", "--column=text=said"], "Al Bo"),
    "dialogsum.jsonl": ({"dialogue": "#Person1#: At 10:30?\n#Person2#:Yes"}, [], "#Person1# #Person2#"),
    "hh.jsonl": ({"chosen": HH, "rejected": HH}, ["--column=turns=chosen"], "Human Assistant Human"),
    "convokit.jsonl": ([{"id": f"u{n}", (
    "conversation_id"
    ): "c", "speaker": who, "text": "Hi"} for n, who in enumerate("ABB")], [], "A B B"),
    "meld.csv": ((
    "Sr "
    "No.,Utterance,Speaker,Dialogue_ID,Utterance_ID\n1,Ho,Bo,0,1\n2,Hi,Al,0,0\n"
    ), [], "Al Bo"),
    "empathetic.csv": ((
    "conv_id,utterance_idx,prompt,utterance\nc,1,Sad,Hi\nc,2,Sad,Ho\n"
    ), [], "Speaker Friend"),
    "rifts.csv": ("instruction,split,label\nWrite a poem,test,none\n", [], "user"),
    "one.json": (messages("role", "content", "user", "assistant"), [], "user assistant"),
    "one.txt": ("Al: Hi, you\nBo: Ho\nthere\n", [], "Al Bo"),
    "rows.parquet": ([{"conversations": messages("from", "value", "human", "gpt")}], [], "human gpt"),
}  # fmt: skip


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_of_the_field_loads_and_survives_an_export(name, tmp_path):
    (content, options, expected), path = LAYOUTS[name], tmp_path / name
    if name.endswith(".parquet"):
        parquet.write_table(pyarrow.Table.from_pylist(content), path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    run("load", "s", path, *options)
    assert speakers() == [expected]
    run("export", "s", "--format", "dialogues", "-o", tmp_path / "out.jsonl")
    assert "Added 0" in run("load", "s", tmp_path / "out.jsonl")[0]
    run("load", "copy", tmp_path / "out.jsonl")
    assert export("--format", "dialogues", name="copy") == export("--format", "dialogues")


def test_other_fields_are_kept_under_their_own_names():
    load([{"Topic": {"a": [1]}, "messages": [{"role": "u", "content": "Hi", "mood": "glad"}]}])
    assert export("--format", "dialogues")[0]["metadata"] == {"Topic": {"a": [1]}, "mood": ["glad"]}


def test_a_folder_is_read_whole_and_bad_records_can_be_skipped(tmp_path):
    (tmp_path / "a.txt").write_text("Al: Hi\nBo: Ho\n")
    (tmp_path / "b.jsonl").write_text(
        json.dumps(dialogue(1)) + '\n{"oops\n' + json.dumps(dialogue(2, base_turn=9))
    )
    (tmp_path / "README.txt").write_text("Notes")
    skipped = run("load", "s", tmp_path, "--skip-invalid")[1]
    assert [each["id"] for each in export("--format", "dialogues")] == ["a", "d1"]
    assert "b.jsonl, line 2" in skipped
    assert "b.jsonl, line 3 (id d2)" in skipped


def test_a_parquet_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    one_text = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * 100_000), ["a" * 40_000])
    turns = pyarrow.ListArray.from_arrays([0, 100_000], one_text)
    parquet.write_table(pyarrow.table({"turns": turns}), tmp_path / "d.parquet", store_schema=False)
    with pytest.raises(CommandError, match="unpacks to more than 200 MB"):
        run("load", "s", tmp_path / "d.parquet")


def test_a_plain_table_of_answers_is_stage_1_and_its_source_brings_the_original_reply(tmp_path):
    (tmp_path / "work.csv").write_text('speaker,turn_1,answer_1\nSam,"Guess what, number 1!",glad\n')
    run("load", "s", tmp_path / "work.csv", "--stage", 1)
    for _ in range(2):
        load([dialogue(1)])
    [record] = export()
    assert (record["original_response"], status()["inferences"]["total"], status()["dialogues"]) == (
        "What is it?",
        1,
        1,
    )


@pytest.mark.django_db(transaction=True)
def test_whoever_speaks_next_responds_by_name():
    run("load", "s", INPUTS / "three_people.jsonl")
    writer = join(launch(1), "ann")
    for shown in ("You are Cy", "How would you describe Bob?", "What are you (Cy) feeling now?", "Cy (you)"):
        assert shown in writer.page.text
    writer.submit(answers())
    assert "Cy's next line" in join(launch(2), "bo").page.text
    [record] = export()
    assert (record["speaker"], record["responder"], record["original_response"]) == (
        "Bob",
        "Cy",
        "It is fine.",
    )


@pytest.mark.django_db(transaction=True)
def test_annomi_loads_as_published_and_runs_through_both_stages(real_data):
    path = real_data / "annomi_full.csv"
    run("load", "s", path, "--responder", "therapist", "--base-turn", "last")
    with path.open(newline="") as file:
        turns = {
            (row["transcript_id"], int(row["utterance_id"])): row["interlocutor"]
            for row in csv.DictReader(file)
        }
    stored = {
        (each["id"], n): who
        for each in export("--format", "dialogues")
        for n, who in enumerate(each["speakers"])
    }
    assert (status()["dialogues"], len(stored), stored == turns) == (133, 9699, True)
    join(launch(1, "--limit", 2), "ann").work_to_the_end()
    for name in "abc":
        judge(launch(2), name)
    assert [(each["responder"], len(each["responses_1"])) for each in export()] == [("therapist", 3)] * 2

import json

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from collection.loading import limits
from collection.models import Dialogue, Study
from tests.support.studies import dialogue, export, load, run, write_jsonl

pytestmark = pytest.mark.django_db
RECORDS = [dialogue(1), dialogue(2, speaker="Zoë")]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


def without_id(record):
    return {key: value for key, value in record.items() if key != "id"}


@pytest.fixture
def load_bytes(tmp_path):
    def load_bytes(content):
        path = tmp_path / "dialogues.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("load", "s", path)

    return load_bytes


SPELLINGS = {
    "lines": LINES,
    "list": json.dumps(RECORDS, indent=2),
    "keyed": json.dumps({record["id"]: without_id(record) for record in RECORDS}, indent=4),
    "windows": "\ufeff" + LINES.replace("\n", "\r\n") + "\r\n",
    "blank lines": "\n\n" + LINES.replace("\n", "\n  \n"),
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "stray spaces": LINES.replace('"Sam"', '" Sam "').replace("it?", "it? "),
    "field names": LINES.replace('"speaker"', '"Speaker"').replace("base_turn", "Base turn"),
    "pandas numbers": LINES.replace('"base_turn": 3', '"base_turn": 3.0, "score": NaN'),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_file_stores_the_same_dialogues(load_bytes, content):
    load_bytes(content)
    assert export("--format", "dialogues") == [
        record | {"score": None, "speakers": [record["speaker"], "Friend"] * 2} for record in RECORDS
    ]


def test_loading_a_file_again_adds_nothing(load_bytes):
    load_bytes(LINES)
    assert "Added 0 dialogues" in load_bytes(SPELLINGS["keyed"])[0]
    assert Dialogue.objects.count() == 2


def test_a_repeated_record_is_reported_and_stored_once(load_bytes):
    _, warnings = load_bytes(LINES + "\n" + json.dumps(dialogue(1, id="again")))
    assert "line 3 (id again) repeats line 1 (id d1)" in warnings
    assert Dialogue.objects.count() == 2


def test_another_base_turn_for_a_stored_dialogue_is_reported(load_bytes):
    load_bytes(LINES)
    assert "already stored without base turn 1" in load_bytes(json.dumps(dialogue(1, base_turn=1)))[1]


def test_one_id_for_different_dialogues_keeps_both_under_unique_ids():
    load([dialogue(1, id=1)])
    load([dialogue(2, id="1"), dialogue(3, id="1-2"), dialogue(4, id="007")], "--keep-both")
    assert [record["id"] for record in export("--format", "dialogues")] == ["1", "1-3", "1-2", "007"]


def test_a_repeated_key_loses_no_dialogue(load_bytes):
    load_bytes("{" + ", ".join(f'"1": {json.dumps(without_id(record))}' for record in RECORDS) + "}")
    assert sorted(Dialogue.objects.values_list("public_id", flat=True)) == ["1", "1-2"]


def test_a_given_base_turn_needs_no_context_and_may_be_the_last_turn():
    load([{"speaker": "Sam", "turns": ["I won!"], "base_turn": 1}])
    stored = Dialogue.objects.get()
    assert (stored.utterances, stored.original_response) == (["I won!"], None)
    assert stored.public_id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speaker": None}, "`speaker` is missing"),
        ({"speaker": "friend"}, "`speaker` can't be Friend"),
        ({"turns": "Hello"}, "`turns` must be a list"),
        ({"turns": ["Hi", " ", "Bye"]}, "`turns, turn 2` is missing or blank"),
        ({"turns": ["Hi", 7, "Bye"]}, "`turns, turn 2` must be text"),
        ({"turns": ["Hi"] * 2001}, "`turns` has 2,001 turns; the limit is 2,000"),
        ({"context": "a" * 50_001}, "`context` has 50,001 characters"),
        ({"context": "a\x00b"}, "`context` holds U+0000"),
        ({"context": "a\ud83d"}, "`context` holds U+D83D"),
        ({"speakers": ["Al", "Bo"]}, "`speakers` must be a list with one name for each of the 4"),
        ({"speakers": ["Al", "Bo", "Cy", "Cy"]}, "`base_turn` is 3, but Cy goes on"),
        ({"base_turn": 0}, "`base_turn` is 0"),
        ({"base_turn": 5}, "`base_turn` is 5"),
        ({"base_turn": 2}, "`base_turn` is 2, a turn of Friend's"),
        ({"base_turn": True}, "`base_turn` must be a number"),
    ],
)
def test_a_bad_record_is_named_by_line_id_and_field_and_nothing_is_stored(change, message):
    with pytest.raises(CommandError) as raised:
        load([dialogue(1), dialogue(2, **change)])
    assert f"line 2 (id d2): {message}" in str(raised.value)
    assert not Study.objects.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("[]", "holds no dialogues"),
        (LINES + "\n{oops", "line 3, column 2: not valid JSON"),
        (LINES.encode("cp1252"), "line 2: not UTF-8.*\\n.*--encoding"),
        (LINES.encode("utf-16"), "line 1: not UTF-8"),
        ("[" * 100_000, "nested too deeply"),
        ("[" * 51 + "]" * 51, "the limit is 50 levels"),
        ("[7]", "record 1: it must be an object"),
        ('{"7": {"speaker": "Sam"}}', r"record 1 \(id 7\): `turns` is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(load_bytes, content, message):
    with pytest.raises(CommandError, match=message):
        load_bytes(content)
    assert not Study.objects.exists()


def test_all_bad_records_are_counted_though_few_are_listed():
    with pytest.raises(CommandError, match=r"(?s)line 20 .*and 10 more"):
        load([dialogue(number, speaker="") for number in range(30)])


def test_an_oversized_file_is_refused_unread(tmp_path):
    path = tmp_path / "huge.jsonl"
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_MEGABYTES * 1_000_000 + 1)
    with pytest.raises(CommandError, match="larger than 200 MB"):
        run("load", "s", path)


texts = st.text(st.characters(codec="utf-8", exclude_characters="\x00"), min_size=1).filter(str.strip)


@pytest.mark.long
@pytest.mark.once
@given(context=texts, turns=st.lists(texts, min_size=1, max_size=4))
def test_any_text_survives_export_and_load(tmp_path, context, turns):
    Study.objects.all().delete()
    source = write_jsonl(tmp_path / "in.jsonl", [dialogue(1, context=context, turns=turns, base_turn=1)])
    run("load", "s", source)
    run("export", "s", "--format", "dialogues", "-o", tmp_path / "out.jsonl")
    run("load", "copy", tmp_path / "out.jsonl")
    [copy] = export("--format", "dialogues", name="copy")
    assert (copy["context"], copy["turns"]) == (context.strip(), [turn.strip() for turn in turns])

"""A file that is too large to hold is read in pieces, and gives what a small one would."""

import tracemalloc
import unicodedata

import pytest

from collection.loading import mapping, record_lists
from tests.support.reading import read, said

pytestmark = pytest.mark.once
HEAD = "dialogue_id,turn,speaker,text\n"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(record_lists, "RECORDS_PER_PAGE", 3)
    monkeypatch.setattr(record_lists, "BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(mapping, "TURNS_SAMPLED", 2)


def rows_of(count):
    return [
        f"d{n},{turn},{'AB'[turn % 2]},Turn {turn} of {n}.\n" for n in range(count) for turn in (1, 2, 3, 4)
    ]


def test_turns_are_grouped_across_pages_in_any_order():
    expected = [
        " | ".join(f"{'AB'[turn % 2]}: Turn {turn} of {n}." for turn in (1, 2, 3, 4)) for n in range(5)
    ]
    for rows in (rows_of(5), sorted(rows_of(5), key=lambda row: row.split(",")[1], reverse=True)):
        assert said(read("a.csv", HEAD + "".join(rows))) == expected


def test_a_parent_that_only_later_rows_name_is_followed():
    rows = [f"d{n},m{n},NA,Al,Alone {n}.\n" for n in range(150)]
    rows += ["t,a,NA,Al,Why?\n", *(f"t,b{n},a,Bo,Reason {n}.\n" for n in range(200))]
    contents = read("a.csv", "dialogue_id,message_id,parent_id,speaker,text\n" + "".join(rows))
    assert said(contents)[-2:] == ["Al: Why? | Bo: Reason 198.", "Al: Why? | Bo: Reason 199."]


def test_an_id_whose_accent_is_saved_in_two_ways_is_one_dialogue():
    contents = read("a.csv", f"{HEAD}café,1,Al,Hi.\n{unicodedata.normalize('NFD', 'café')},2,Bo,Ho.\n")
    assert (said(contents), contents.dialogues[0].id) == (["Al: Hi. | Bo: Ho."], "café")


def test_json_after_very_many_blank_lines_is_still_json():
    assert said(read("a.csv", "\n" * 99_999 + '[{"turns": ["Al: Hi.", "Bo: Ho."]}]')) == ["Al: Hi. | Bo: Ho."]


@pytest.mark.long
def test_a_further_row_takes_little_memory():
    def peak_bytes(count):
        content = (HEAD + "".join(rows_of(count))).encode()
        tracemalloc.start()
        try:
            assert len(read("a.csv", content).dialogues) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(10)  # The first read imports modules and compiles patterns.
    assert (peak_bytes(1_500) - peak_bytes(500)) / 4_000 < 150  # A row that is held takes over 500 bytes.

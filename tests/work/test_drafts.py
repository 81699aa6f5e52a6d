"""Drafts merge box by box, also without JavaScript."""

import copy
import json

import pytest

from collection.models import Assignment
from tests.support.people import answers
from tests.support.studies import join, launch, load

pytestmark = pytest.mark.django_db(transaction=True)
BLANK = dict.fromkeys(answers(), "")


@pytest.fixture
def ann():
    load(1)
    return join(launch(1), "ann")


def draft():
    return Assignment.objects.get().draft


def test_an_untouched_box_of_a_stale_page_overwrites_nothing(ann):
    ann.press("Save a draft", BLANK | {"answer_1": "old\r\nlines", "answer_2": "to be cleared"})
    stale = copy.copy(ann)
    ann.press("Save a draft", BLANK | {"answer_1": "new", "answer_3": "more"})
    refused = stale.submit(
        BLANK | {"answer_1": "old\r\nlines", "answer_2": "to be cleared", "answer_4": "late"}
    )
    assert draft() == {"answer_1": "new", "answer_3": "more", "answer_4": "late"}
    assert (refused.value("answer_3"), refused.error("answer_3"), bool(refused.error("answer_5"))) == (
        "more",
        None,
        True,
    )


def test_a_refused_stale_page_that_the_draft_completes_is_shown_and_not_submitted(ann):
    stale = copy.copy(ann)
    ann.press("Save a draft", answers())
    assert "answers that you typed elsewhere" in stale.submit(BLANK).text
    assert (draft(), stale.page.value("answer_5")) == (answers(), "proud")


def test_each_box_keeps_the_text_that_was_typed_last(ann, client):
    def save(at, **boxes):
        sent = BLANK | boxes | {"autosave": 1, "changed_at": json.dumps(dict.fromkeys(boxes, at))}
        return client.post(f"{ann.page.url}draft/", sent).json()["draft"]

    save(2_000, answer_1="laptop", answer_5="laptop")
    merged = save(1_000, answer_1="phone", answer_2="phone")
    assert merged == {"answer_1": "laptop", "answer_2": "phone", "answer_5": "laptop"}
    assert save(3_000, answer_5="") == {"answer_1": "laptop", "answer_2": "phone"}


@pytest.mark.parametrize("report", ["[", "[1]", '{"answer_1": "x"}', "9" * 9_000, "[" * 9_000], ids=range(5))
def test_an_odd_report_on_the_boxes_loses_no_stored_text(ann, report):
    ann.press("Save a draft", {"answer_1": "kept"})
    ann.press("Save a draft", {"answer_2": "", "changed_at": report, "opened_with": report})
    assert draft() == {"answer_1": "kept"}

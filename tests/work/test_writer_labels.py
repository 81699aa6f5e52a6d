import re

import pytest

from collection.models import Assignment, Inference, Response, Study
from tests.support.designs import condition_of, controlled, designed
from tests.support.people import responses
from tests.support.rubrics import EXPORTED, every_kind, labels
from tests.support.studies import export, join, launch, run
from tests.workers.leaver import columns_holding

pytestmark = pytest.mark.django_db(transaction=True)


def label_fields(card):
    return sorted(re.sub(r"\d+$", "", each.name) for each in card.cssselect('[name*="label-"]'))


def test_every_reply_is_labelled_in_every_condition_and_reaches_the_exports_and_the_report(tmp_path):
    link = controlled(response_rubric=every_kind(), votes_required=1)
    for name in ["ann", "bob"]:
        person = join(link, name)
        written = responses(name, objects_to=[2])
        person.submit(written | labels(f"Said by {name}", boxes=[1, 2, 3, 4]))
        assert "Question 5: Please choose yes or no." in person.page.text
        assert person.page.value("text-label-why_4") == f"Said by {name}"
        person.submit(written | labels(f"Said by {name}"))
    assert {condition_of("ann"), condition_of("bob")} == {"reflect", "reflex"}

    expected = {f"writer_{key}": value for key, value in EXPORTED.items()}
    flat, raw = export("--format", "flat"), export("--format", "raw")
    assert {each["condition"] for each in flat} == {"reflect", "reflex"}
    assert all(expected.items() <= each.items() for each in flat)
    assert [each["writer_warmth"] for each in raw].count(-2) == 10
    assert [each["writer_why"] for each in raw].count(None) == Inference.objects.count()
    run("report", "s", "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "own labels on 5 responses in reflex" in report
    assert "yes: 0 (0%); no: 5 (100%)" in report
    assert "Said by" not in report

    for name in ["ann", "bob"]:
        run("erase", "s", name, "--yes")
    assert columns_holding(["said by", "Tell me more about part"]) == set()
    run("delete", "s", "--yes")
    assert not Study.objects.exists()


def test_a_planted_item_has_the_same_questions_and_its_labels_are_not_stored():
    link = designed(12, response_rubric="intent", planted_percent=100)
    person = join(link, "ann")
    for done in range(12):
        cards = person.page.tree.cssselect(".item")
        assert all(label_fields(each) == label_fields(cards[0]) != [] for each in cards)
        extra = {"plausible_6": "no", "reaction_6": "Not at all so", "response_6": f"Tell me of {done}"}
        intents = {f"label-intent_{n}": "make a joke" if n == 6 else "disagree" for n in range(1, 7)}
        person.submit(responses(f"in {done}") | extra | intents)
        if len(cards) == 6:
            break
    assert Assignment.objects.filter(passed_check=True).exists()
    assert {each["intent"] for each in Response.objects.values_list("labels", flat=True)} == {"disagree"}


def test_labels_lengthen_the_quoted_task_unless_it_asks_only_for_judgments():
    designed(response_rubric=every_kind())
    run("close", "s")
    quote = ["launch", "s", "--stage", 2, "--reward", "0.80", "--dry-run"]
    with_labels, votes_only = "".join(run(*quote)), "".join(run(*quote, "--judgments-only"))
    assert "$4.80 at 10 min a task" in with_labels
    assert "less than the target" in with_labels
    assert "$16.00 at 3 min a task" in votes_only
    assert "label-" not in join(launch(2, "--judgments-only"), "ann").page.html

"""Who is drawn into which condition, and what each is then shown."""

from collections import Counter

import pytest
from django.core.management import CommandError

from collection.models import Assignment, Response, Study, Worker
from collection.work.conditions import next_condition
from collection.workers import standing
from tests.support.designs import WITH_A_CONTROL, condition_of, controlled
from tests.support.people import Person, responses
from tests.support.studies import join, launch, let_holds_run_out, run

pytestmark = pytest.mark.django_db(transaction=True)
TELLING_WORDS = [
    "inference",
    "plausible",
    "someone else",
    "reflex",
    "control",
    "condition",
    "kind and patient",
]


def drawn(seed, count, names="abc"):
    order = []
    for number in range(1, count + 1):
        order.append(next_condition(seed, number, names, Counter(order)))
    return order


def pair(link):
    """Two new workers, by their conditions."""
    people = {name: join(link, name) for name in ("ann", "bob")}
    return {condition_of(name): (name, person) for name, person in people.items()}


@pytest.mark.once
def test_each_block_has_every_condition_once_in_an_order_that_the_seed_fixes():
    order = drawn(1, 1800)
    blocks = Counter(tuple(order[start : start + 3]) for start in range(0, 1800, 3))
    assert {"".join(sorted(block)) for block in blocks} == {"abc"}
    assert len(blocks) == 6
    assert all(70 <= count <= 130 for count in blocks.values())
    assert drawn(1, 30) == order[:30] != drawn(2, 30)


@pytest.mark.parametrize("way", ["returns", "lapses", "is excluded"])
def test_the_next_worker_makes_up_for_one_who_leaves(way, admin_user):
    link = controlled(3)
    people = pair(link)
    for number, condition in enumerate(["reflex", "reflect", "reflect", "reflex"]):
        name, person = people[condition]
        if way == "returns":
            person.press("Return this task")
        elif way == "lapses":
            Assignment.objects.filter(worker__platform_id=name).update(expires_at="2020-01-01T00:00Z")
        else:
            person.submit_and_stop(responses(name))
            standing.exclude(Worker.objects.get(platform_id=name), actor=admin_user, reason="Careless")
        people[condition] = (f"next{number}", join(link, f"next{number}"))
        assert condition_of(f"next{number}") == condition


def test_a_worker_stays_in_their_condition_after_a_return_a_lapse_and_a_new_batch():
    name, person = pair(link := controlled(3))["reflex"]
    person.press("Return this task")
    person.press("Start the next task")
    let_holds_run_out(past_the_grace=True)
    run("close", "s", "--stage", 2)
    assert (again := launch(2)) != link
    assert join(again, name).work_to_the_end(name) == 2
    assert set(Assignment.objects.filter(worker__platform_id=name).values_list("task__condition")) == {
        ("reflex",)
    }


def test_nothing_before_the_draw_or_on_a_controls_pages_tells_of_inferences():
    link = controlled(2, "--tasks-per-visit", 1)
    welcome = Person().open(f"{link}?worker=ann")
    assert not Worker.objects.filter(draw_number__isnull=False)
    people = pair(link)
    (_, control), (_, other) = people["reflex"], people["reflect"]
    assert "kind and patient" in other.page.html
    assert control.page.one("details[open] h3").text_content() == "1. Fit the conversation"
    assert [box.get("name") for box in control.page.tree.cssselect("[data-limit]")] == [
        f"response_{n}" for n in range(1, 6)
    ]
    pages = [welcome, control.page, control.submit({"response_1": "Only one"}), control.submit(responses())]
    assert pages[2].error("response_2")
    assert not pages[3].stage
    assert [word for word in TELLING_WORDS for page in pages if word in page.html.lower()] == []
    stored = Response.objects.order_by("box").values_list("box", "inference", "plausible")
    assert list(stored) == [(box, None, None) for box in range(1, 6)]


def test_a_newcomer_is_drawn_only_into_a_condition_with_work_left():
    link = controlled(2, votes_required=1)
    people = pair(link)
    name, person = people["reflect"]
    person.work_to_the_end(name)
    for number in range(2):
        join(link, f"late{number}")
    assert condition_of("late0") == "reflex"
    assert not Worker.objects.filter(platform_id="late1").exclude(condition="")


def test_each_condition_is_checked_on_its_own_instructions_after_the_draw():
    checks = [
        {
            "stage": 2,
            "text": "What if it isn't plausible?",
            "right_answer": "Say so",
            "wrong_answers": ["Skip"],
        },
        {
            "stage": 2,
            "text": "How many lines?",
            "right_answer": "Five",
            "wrong_answers": ["One"],
            "condition": "reflex",
        },
    ]
    link = controlled(1, checks=checks)
    assert "plausible" not in Person().open(f"{link}?worker=ann").html
    people = pair(link)
    (name, control), (_, other) = people["reflex"], people["reflect"]
    assert "What if it isn't plausible?" in other.page.text
    assert "How many lines?" not in other.page.text
    assert "How many lines?" in control.page.text
    assert "plausible" not in control.page.html
    field = f"check_{Study.objects.get().check_questions.get(condition='reflex').pk}"
    for attempt in [{}, {field: "One"}]:
        assert not control.press("Start the first task", attempt).stage
    assert "How many lines?" in control.open(f"{link}?worker={name}").text
    assert control.press("Start the first task", {field: "Five"}).stage == 2


def test_a_batch_of_votes_alone_is_refused():
    controlled(1, conditions=WITH_A_CONTROL)
    with pytest.raises(CommandError, match="compared by their replies"):
        launch(2, "--judgments-only")

"""A study's design raises no flag and no concern by itself."""

import pytest

from collection.models import Assignment, Inference, Response, Study, Worker
from quality.concerns.raising import refresh_concerns
from quality.flags.relatedness import relatedness_scores
from quality.models import Concern, Flag, TaskScore
from tests.flags.test_flags import (
    CAR,
    DOG,
    INFERENCES,
    RESPONSES,
    STRAY,
    flag,
    flagged,
    infer,
    respond,
    submit,
)
from tests.support.designs import WITH_A_CONTROL, redesign
from tests.support.people import answers
from tests.support.studies import dialogue, launch, load

pytestmark = pytest.mark.django_db
LONG = "Sam has been hoping for a job like this one for years."


def start(turns, **settings):
    load([{"speaker": "Sam", "turns": [turn, "Oh!"], "base_turn": 1} for turn in turns])
    redesign(planted_percent=0, **settings)


def flags_by_condition():
    found = {"reflect": set(), "reflex": set()}
    for condition, *what in Flag.objects.values_list("assignment__task__condition", "kind", "response__text"):
        found[condition].add(tuple(what))
    return found


@pytest.mark.long
@pytest.mark.once
def test_the_same_replies_get_the_same_scores_and_flags_with_and_without_inferences():
    start([DOG, CAR], conditions=WITH_A_CONTROL, votes_required=1)
    infer()
    link, odd = launch(2), {DOG: {"response_1": STRAY}, CAR: {"response_1": "As an AI, I pity your car."}}
    work = respond(link, "ann", odd) + respond(link, "bob", odd)
    scores = relatedness_scores(Study.objects.get())
    based, control = (
        {each.text: scores[each.pk] for each in Response.objects.filter(inference__isnull=lacks)}
        for lacks in (False, True)
    )
    assert (len(control), control) == (10, pytest.approx(based))
    flag(work)
    found = flags_by_condition()
    assert found["reflect"] == found["reflex"] >= {("chatbot", odd[CAR]["response_1"])}
    assert not any(kind == "duplicate" for kind, _ in found["reflex"])
    follows = TaskScore.objects.values_list("assignment__task__condition", "follows")
    assert {(condition, value is None) for condition, value in follows} == {
        ("reflect", False),
        ("reflex", True),
    }


@pytest.mark.long
def test_a_control_is_flagged_for_a_stray_reply_and_a_repeat_but_not_for_the_reading_that_it_lacks():
    start([DOG, CAR], conditions=WITH_A_CONTROL[::-1], votes_required=1)
    infer()
    link = launch(2)
    work = respond(link, "ann") + respond(link, "bob")
    for each in work:  # The time that typing alone takes.
        each.seconds = sum(len(reply.text) for reply in each.responses.all()) // 12
    replies = Response.objects.filter(inference=None, assignment__task__dialogue__turns__0=CAR)
    replies.filter(box=1).update(text=STRAY[:40])
    replies.filter(box=2).update(text=RESPONSES[DOG][3])
    flag(work)
    found = flags_by_condition()
    assert ("fast", None) in found["reflect"]
    assert found["reflex"] >= {("unrelated", STRAY[:40])}
    assert {kind for kind, _ in found["reflex"]} == {"unrelated", "duplicate"}


@pytest.mark.long
def test_like_answers_are_no_duplicates_across_the_sets_and_cuts_of_one_conversation():
    turns = [f"Line {number}." for number in range(6)]
    load([dialogue(1, turns=turns, base_turn=[1, 3, 5])])
    study, link = redesign(inferences_per_question=2), launch(1)

    def work_by(*names):
        form = answers() | {"answer_2": LONG}
        return [each for name in names for each in submit(link, name, lambda turn: form, None)]

    work = work_by("ann", "bob")
    assert (len(work), flag(work)) == (6, 0)
    refresh_concerns(study, Worker.objects.values_list("pk", flat=True))
    assert not Concern.objects.exists()
    load([dialogue(2)])
    link = launch(1)
    assert (flag(work_by("cat", "dan")), flagged()) == (2, {("duplicate", LONG)})


@pytest.mark.long
@pytest.mark.parametrize(
    ("use", "flags", "concerns"),
    [
        ("accepted", {"chatbot"}, set()),
        ("edited", {"chatbot"}, set()),
        ("written_anew", {"chatbot", "duplicate", "fast"}, {"chatbot_text", "repeats_text", "too_fast"}),
    ],
)
def test_a_drafts_words_are_not_held_against_the_worker(use, flags, concerns):
    study = load(3)
    stock = answers() | {"answer_2": LONG, "answer_3": "As an AI, I can't tell what will happen."}
    work = submit(launch(1), "ann", lambda turn: stock, None)
    for each in Inference.objects.all():
        draft = each.text if use == "accepted" else each.text[:-1]
        Inference.objects.filter(pk=each.pk).update(draft=draft, drafted_by="m", draft_use=use)
    Assignment.objects.update(seconds=9)
    flag(list(Assignment.objects.filter(pk__in=[each.pk for each in work])))
    refresh_concerns(study, [work[0].worker_id])
    assert {kind for kind, _ in flagged()} == flags
    assert set(Concern.objects.values_list("kind", flat=True)) == concerns


@pytest.mark.long
def test_an_inference_that_restates_a_shown_field_is_flagged():
    context = "Sam lost the keys to the garden shed."
    load([{"speaker": "Sam", "context": context, "turns": [DOG, "Oh!"], "base_turn": 1}])
    redesign(show=["context"])
    form = {f"answer_{n}": text for n, text in enumerate(INFERENCES[DOG], start=1)}
    flag(submit(launch(1), "ann", lambda turn: form | {"answer_2": f"Well, {context}"}, None))
    assert flagged() == {("restates", f"Well, {context}")}

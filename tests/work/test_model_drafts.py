"""Stage 1 starts from a model's answers, which a worker accepts, edits or replaces."""

import copy

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.models import Assignment, Inference, ModelDraft, Study
from collection.stages.model_drafts import use_of
from collection.workers.exclusion import leave_out
from tests.support.admin import page_of
from tests.support.designs import redesign
from tests.support.people import Person, answers
from tests.support.platforms import accept_hit, hand_back, launch_on, participant, start_submission
from tests.support.studies import export, join, judge, launch, let_holds_run_out, load, run

pytestmark = pytest.mark.django_db(transaction=True)
BOXES = list(answers())
NOTICE = "An AI model wrote"


def draft(chat, *options, model="tiny"):
    """Each answer has the number of its call, so that no two are the same."""
    chat.decide = lambda body: (f"{model} guesses at thing {len(chat.charged)}", "stop")
    return run("draft", "s", "--model", model, "--concurrency", 1, "--yes", *options)[0]


def offer_file(tmp_path, *texts):
    dimensions = Study.objects.get().questions.values_list("dimension", flat=True)
    rows = [f'd1,"{dimension}","{text}"' for dimension, text in zip(dimensions, texts, strict=True)]
    (path := tmp_path / "mine.csv").write_text("\n".join(["id,dimension,inference", *rows]))
    run("load_system", "s", "mine", path)
    return run("draft", "s", "--from-system", "mine")[0]


def boxes(person):
    return {name: person.page.value(name) for name in BOXES}


def stored(*fields):
    return list(Inference.objects.order_by("pk").values_list(*fields))


@pytest.fixture
def ann(chat):
    load(1)
    draft(chat, "--for-workers")
    chat.decide = None  # Serving a worker calls no model.
    return join(launch(1), "ann")


def test_each_answer_is_stored_with_its_draft_and_what_became_of_it(ann, chat):
    shown = boxes(ann)
    assert NOTICE in ann.page.text
    assert not Inference.objects.exists()
    ann.submit(shown | {"answer_2": f"{shown['answer_2']}, I think", "answer_3": "They will go out."})
    uses = ["accepted", "edited", "written_anew", "accepted", "accepted"]
    expected = [(text, "tiny", use) for text, use in zip(shown.values(), uses, strict=True)]
    assert stored("draft", "drafted_by", "draft_use") == expected
    assert len(chat.charged) == 5
    judge(launch(2), "bob")
    assert shown["answer_3"] in str(export("--format", "raw"))


@pytest.mark.parametrize(
    ("before", "after", "use"),
    [
        ("Sam is  proud.", "Sam is\nproud.", "accepted"),
        ("Sam is proud.", "sam is proud", "edited"),
        ("proud", "very proud", "edited"),
        ("Sam feels very proud", "Sam feels let down", "edited"),
        ("Sam feels very proud", "Sam lost a bet", "written_anew"),
        ("他今天很高兴", "他今天很难过", "edited"),
    ],
)
@pytest.mark.django_db
def test_an_edit_keeps_half_of_the_words(before, after, use):
    assert use_of(before, after) == use


def test_an_emptied_or_changed_box_never_falls_back(ann):
    stale, shown = copy.copy(ann), boxes(ann)
    mine = shown | {"answer_1": "", "answer_2": "my own"}
    ann.press("Save a draft", mine)
    assert boxes(ann) == mine
    let_holds_run_out()
    run("sweep")
    elsewhere = join(launch(1), "ann")
    elsewhere.press("Start the next task")
    assert boxes(elsewhere) == mine
    stale.submit(shown | {"answer_5": "?"})
    assert boxes(stale) == mine | {"answer_5": "?"}
    elsewhere.press("Save a draft", dict.fromkeys(BOXES, "") | {"changed_at": ""})
    assert set(boxes(elsewhere).values()) <= {"", "?"}


def test_a_loaded_answer_that_fails_the_checks_is_not_offered(tmp_path):
    load(1)
    said = offer_file(tmp_path, "<b>kind</b>", "I got job number 1.", "?!", "long " * 300, "glad")
    assert "start empty: 3" in said
    ann = join(launch(1), "ann")
    assert list(boxes(ann).values()) == ["<b>kind</b>", "", "", "", "glad"]
    ann.submit(answers() | {"answer_5": "glad"})
    assert stored("drafted_by", "draft_use") == [
        ("mine", "written_anew"),
        *[("", "")] * 3,
        ("mine", "accepted"),
    ]


def test_one_text_in_every_box_is_not_offered(tmp_path):
    load(1)
    assert "in 0 dialogues" in offer_file(tmp_path, *["Not sure."] * 5)
    assert NOTICE not in join(launch(1), "ann").page.text


def test_drafts_change_only_until_a_worker_has_seen_them(chat):
    load(3)
    link = launch(1)
    early = join(link, "early")
    assert "in 2 dialogues" in draft(chat, "--for-workers")
    ann = join(link, "ann")
    shown = boxes(ann)
    assert "in 1 dialogue." in draft(chat, "--for-workers", model="other")
    assert sorted(ModelDraft.objects.values_list("model", flat=True)) == ["other", "tiny"]
    assert "Took back the drafts of 1 dialogue." in run("draft", "s", "--undo")[0]
    late = join(link, "late")
    for person in (early, ann, late):
        person.reload()
    assert (boxes(ann), NOTICE in early.page.text + late.page.text) == (shown, False)
    early.submit(answers())
    assert set(stored("draft", "draft_use")) == {("", "")}
    with pytest.raises(CommandError, match="frozen"):
        draft(chat, "--for-workers")


def test_each_worker_on_a_dialogue_gets_another_draft(chat):
    load(1)
    redesign(inferences_per_question=2)
    draft(chat, "--for-workers")
    link = launch(1)
    ann, bob = join(link, "ann"), join(link, "bob")
    anns, bobs = boxes(ann), boxes(bob)
    assert len({*anns.values(), *bobs.values()} - {""}) == 10
    bob.submit(bobs)
    ann.press("Return this task")
    assert boxes(join(link, "cy")) == anns


@pytest.mark.long
def test_a_replacement_gets_the_draft_and_a_gap_does_not(ann):
    shown = boxes(ann)
    ann.submit(answers())
    leave_out(Assignment.objects.get(), actor=None, reason="Careless")
    bob = join(launch(1), "bob")
    assert boxes(bob) == shown
    bob.submit(shown)
    link = launch(2)
    for name in ("j1", "j2", "j3"):
        judge(link, name, objects_to=[2])
    cy = join(launch(1, "--fill-gaps"), "cy")
    assert (cy.page.value("answer_2"), NOTICE in cy.page.text) == ("", False)
    cy.submit({"answer_2": "They had a long week."})
    assert stored("draft", "draft_use")[-1] == ("", "")


@pytest.mark.long
def test_a_model_can_stand_in_for_one_of_several_workers(chat):
    load(1)
    redesign(inferences_per_question=3, conditions=[{"name": "a"}, {"name": "b", "inferences": False}])
    draft(chat)
    with pytest.raises(CommandError, match="has its inferences"):
        draft(chat)
    draft(chat, model="other")
    assert join(launch(1), "ann").work_to_the_end() == 1
    tasks = Study.objects.get().tasks.filter(stage=2)
    assert sorted(tasks.values_list("condition", "part")) == [(name, n) for name in "ab" for n in range(3)]


@pytest.mark.long
def test_a_study_with_drafts_can_be_deleted(ann):
    ann.submit(boxes(ann))
    run("close", "s")
    run("delete", "s", "--yes")
    assert (Study.objects.count(), ModelDraft.objects.count()) == (0, 0)


def test_the_preview_shows_a_dialogue_that_has_a_draft(chat, admin_client):
    load(5)
    draft(chat, "--for-workers", "--limit", 1)
    previews = page_of(admin_client.get(reverse("admin:study_previews", args=[Study.objects.get().pk])))
    address = previews.tree.xpath("//a[contains(@href, '/task/')]/@href")[0]
    page = page_of(admin_client.get(address))
    assert NOTICE in page.text
    assert page.value("answer_1") == ModelDraft.objects.get().answers["1"]


@pytest.mark.long
def test_drafts_reach_both_platforms(chat, mturk, prolific):
    load(2)
    draft(chat, "--for-workers")
    launch_on("mturk", 1, "--limit", 1)
    launch_on("prolific", 1)
    assert NOTICE in Person().open(mturk.preview_url(next(iter(mturk.hits)))).text
    ann, (_, bob) = accept_hit(mturk, "AANN"), start_submission(prolific, participant(1))
    for person in (ann, bob):
        person.submit(boxes(person))
    hand_back(mturk, ann)
    run("sweep")
    assert stored("assignment__status", "draft_use") == [("counted", "accepted")] * 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name the model"),
        (["--undo"], "no drafts"),
        (["--undo", "--model", "m"], "no other option"),
        (["--from-system", "x"], "There are: none"),
        (["--from-system", "x", "--local"], "need no model"),
    ],
)
@pytest.mark.django_db
def test_options_that_do_not_fit_are_refused(options, message):
    load(1)
    with pytest.raises(CommandError, match=message):
        run("draft", "s", *options)

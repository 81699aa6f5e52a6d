"""A study shows its dialogues' context and metadata, and a public preview shows nothing that it hides."""

import json

import pytest
from django.core.management import CommandError

import reflect
from collection.lib.errors import ReflectError
from collection.lib.shown_fields import lines_in
from collection.models import Batch, Dialogue, Task
from collection.views.preview import task_preview, welcome_preview
from tests.support.designs import controlled, redesign
from tests.support.people import Person, answers
from tests.support.studies import dialogue, join, launch, load, run

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once]
ODD = "**Bold** <script>x()</script> Friend {speaker} {context}"
SHOWING = {
    "show": ["context", "persona"],
    "questions": [{"dimension": "Fit", "text": "Given {persona}, what does Friend think?"}],
    "wording": {"stage_1": "You are *{persona}*, not `{persona}`."},
}


def shown_in(page):
    return [each.text_content() for each in page.tree.cssselect(".shown-fields > *")]


def test_fields_are_text_on_the_page_in_questions_and_in_wording_for_writers_judges_and_raters():
    load([dialogue(1, context="At work.", Persona=[ODD, "I knit."], secret="Unseen")])
    redesign(votes_required=1, **SHOWING)
    link, persona = launch(1), f"{ODD}; I knit."
    assert "You are (Persona: shown with each conversation)" in Person().open(f"{link}?worker=ann").text

    writer, fields = join(link, "ann"), ["The situation", "At work.", "Persona", ODD, "I knit."]
    assert shown_in(writer.page) == fields
    assert writer.page.one("details.prose em").text_content() == persona
    assert writer.page.one("details.prose code").text == "{persona}"
    assert f"Given {persona}, what does Friend think?" in writer.page.text
    assert not any(each in writer.page.html for each in ("<script>x", "<strong>Bold", "Unseen"))
    writer.submit(answers())

    judge = join(launch(2), "bob")
    assert shown_in(judge.page) == fields
    judge.work_to_the_end("by Bob")
    assert shown_in(join(reflect.study("s").rate().url, "cy").page) == fields


def test_a_field_that_no_dialogue_has_stops_a_launch_and_one_that_some_lack_is_told():
    reflect.study("s").settings(language="de", **SHOWING)
    load([dialogue(1, context="Im Büro.", mood="gut")])
    with pytest.raises(CommandError, match=r"show “persona”, but none .* They have: context, mood"):
        launch(1)
    assert not Batch.objects.exists()

    load([dialogue(2, persona="Ich stricke.")])
    out, warnings = run("launch", "s", "--stage", 1)
    assert "“persona” is missing from 1 dialogue" in warnings
    (person := Person()).open(f"{out.split()[-1]}?worker=ann")
    page = person.press("Erste Aufgabe", {"consent": "on"})
    assert shown_in(page) == ["Die Situation", "Im Büro."]
    assert "Given (nicht angegeben)," in page.text


def test_a_field_stays_shown_while_a_text_names_it():
    study = reflect.study("s")
    study.settings(**SHOWING)
    with pytest.raises(ReflectError, match=r"Nothing fills in \{persona}"):
        study.settings(show=["context"])
    with pytest.raises(ReflectError, match="consent: Nothing fills in"):
        study.settings(wording={"consent": "You are {persona}."})


def test_a_nested_field_is_read_by_its_path_or_shown_whole():
    metadata = {"User Info": {"age": 0, "pets": ["cat", "dog"], "job": None, "is_new": False}, "none": [""]}
    row = Dialogue(metadata=metadata, turns=["Hi"])
    assert lines_in(row, "user_info") == ["Age: 0", "Pets: cat; dog", "Is new: No"]
    assert lines_in(row, "user_info.pets") == ["cat", "dog"]
    assert lines_in(row, "none") == lines_in(row, "user_info.age.years") == []


def with_field(value_for, lengths=(4, 6, 8)):
    turns = [[f"This is turn {n} of {length}." for n in range(length)] for length in lengths]
    load([dialogue(n, turns=own, base_turn=1, notes=value_for(own)) for n, own in enumerate(turns)])


@pytest.mark.parametrize(
    "value_for",
    [
        lambda turns: ["act"] * len(turns),
        lambda turns: ["act"] * (len(turns) + 1),
        lambda turns: ["act"] * (len(turns) // 2),
        lambda turns: {"used": ["act"] * len(turns)},
        lambda turns: json.dumps(["act"] * len(turns)),
        lambda turns: f"They say: {turns[1].upper()}",
    ],
)
def test_a_field_that_would_tell_how_a_dialogue_goes_on_is_refused(value_for):
    with_field(value_for)
    with pytest.raises(ReflectError, match="how a dialogue goes on"):
        redesign(show=["notes"])


def test_a_list_that_is_as_long_as_one_dialogue_by_chance_is_shown_whole():
    with_field(lambda turns: json.dumps([f"Fact {n}" for n in range(4)]))
    redesign(show=["notes"])
    assert "Fact 3" in (text := join(launch(1), "ann").page.text)
    assert '["Fact' not in text
    with pytest.raises(ReflectError, match="link's address"):
        redesign(wording={"stage_1": "Read [this]({notes})."})


def test_a_public_preview_is_the_same_for_every_condition_and_shows_no_inference():
    controlled()
    batch = Batch.objects.get(stage=2)
    tasks = [None, *Task.objects.filter(stage=2)]
    [html] = {task_preview(batch, task).content.decode() for task in tasks}
    assert len(tasks) == 3
    for shown in (html, welcome_preview(batch, "/").content.decode()):
        assert not any(each in shown.lower() for each in ("by writer", "plausible", "inference", "judge"))

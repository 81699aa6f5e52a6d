import pytest

from collection.models import Inference, Response
from collection.stages.answer_checks import problem_with
from tests.support.people import answers, responses
from tests.support.studies import dialogue, join, launch, load, ready_for_stage_2

pytestmark = [pytest.mark.once, pytest.mark.django_db(transaction=True)]
NON_ANSWERS = [
    ("", "write an answer"),
    (" \n ", "write an answer"),
    ("x", "real word"),
    ("...", "real word"),
    ("xxx 123 ?!", "real word"),
    ("I got job number 1.", "repeats the conversation"),
    ("  what IS it", "repeats the conversation"),
    ("Sam: I got job number 1!", "repeats the conversation"),
    ("so long " * 126, "shorten this to 1,000"),
    ("two\x00words", "NUL character"),
]


@pytest.fixture
def writer():
    load(1)
    return join(launch(1), "ann")


@pytest.fixture
def responder():
    return join(ready_for_stage_2(), "bob")


def assert_refused_with_text_kept(page, form, name, message):
    assert message in page.error(name)
    assert [field for field in form if page.error(field)] == [name]
    for field, value in form.items():
        if field.startswith("plausible"):
            assert not value or page.one(f"[name={field}][checked]").get("value") == value
        elif value.strip() and "\x00" not in value:
            assert page.value(field) == value


def test_a_non_answer_is_refused_at_its_field_with_all_text_kept(writer):
    for text, message in NON_ANSWERS:
        form = answers() | {"answer_2": text}
        assert_refused_with_text_kept(writer.submit(form), form, "answer_2", message)
    assert writer.reload().value("answer_4") == "sad"
    assert not Inference.objects.exists()


@pytest.mark.parametrize("name", ["response_2", "reaction_2"])
def test_stage_2_has_the_same_checks(responder, name):
    for text, message in NON_ANSWERS:
        form = responses(objects_to=[2]) | {name: text}
        assert_refused_with_text_kept(responder.submit(form), form, name, message)
    assert not Response.objects.exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("response_4", "Sad.", "repeats the answer"),
        ("response_2", "something else 2", "repeats the answer"),
        ("reaction_2", "They had a long week", "turned down"),
        ("plausible_1", "", "yes or no"),
    ],
)
def test_stage_2_refuses_a_shortcut(responder, name, text, message):
    form = responses(objects_to=[2]) | {name: text}
    assert_refused_with_text_kept(responder.submit(form), form, name, message)


def test_one_text_in_all_boxes_is_refused_but_two_alike_pass(writer):
    assert "same text" in writer.submit(dict.fromkeys(answers(), "happy")).error("answer_1")
    assert writer.submit(answers() | {"answer_4": "happy", "answer_5": "happy"}).stage is None


def test_one_response_in_all_boxes_is_refused(responder):
    page = responder.submit(responses() | {f"response_{n}": "How nice for you" for n in range(1, 6)})
    assert "same text" in page.error("response_5")


def test_a_replacement_left_behind_after_a_yes_is_ignored(responder):
    assert responder.submit(responses() | {"reaction_1": "x"}).stage is None
    assert not Response.objects.exclude(replacement="").exists()


def test_a_line_break_counts_as_one_character(writer):
    writer.submit(answers() | {"answer_1": "ab\r\n" * 333 + "a"})
    assert len(Inference.objects.get(question__position=1).text) == 1000


@pytest.mark.parametrize("answer", ["sad", "OK", "喜", "ख़ुश", "грустно", "I'm 100% glad 🎉"])
def test_a_real_word_passes_in_any_script(answer):
    assert problem_with(answer, set()) is None


def test_peoples_text_stays_text_in_the_next_stage():
    markup = '<very> happy & "</textarea><script>alert(1)</script>" {{ x }} 🎉'
    load([dialogue(1, speaker="<b>{Sam}</b>", turns=[markup + "!?a", "Oh."], base_turn=1)])
    join(launch(1), "ann").submit(answers() | {"answer_1": markup})
    page = join(launch(2), "bob").page
    assert page.one(".inference").text_content() == markup
    assert "How would you describe <b>{Sam}</b>?" in page.text
    assert page.turns == [markup + "!?a"]


def test_workers_see_neither_the_event_nor_the_later_turns(writer):
    assert writer.page.turns == dialogue(1)["turns"][:3]
    assert "Sam got job" not in writer.page.html
    assert "Well done" not in writer.page.html

"""Nothing but its sense tells a planted check from a real item."""

import pytest

from collection.models import Assignment, Dialogue, Inference, PlantedCheck, Study, Worker
from collection.tasks.planted import inference_to_plant
from collection.workers.exclusion import leave_out
from tests.support.people import responses
from tests.support.studies import dialogue, join, launch, load

pytestmark = pytest.mark.django_db(transaction=True)
NAMES = ["Ash", "Bailey", "Casey", "Drew", "Eli", "Finn", "Gale", "Hayden", "Ira", "Jules"]


@pytest.fixture
def link():
    load([dialogue(n, speaker=name) for n, name in enumerate(NAMES)])
    Study.objects.update(planted_percent=100)
    writer = join(launch(1), "writer")
    for number, name in enumerate(NAMES):
        longest = f"{name}'s week was a long one, and {name} knows it (case {number})"
        writer.submit(
            {f"answer_{q}": longest if q == number % 5 + 1 else f"thought {q}" for q in range(1, 6)}
        )
    return launch(2)


def judge_carefully(link, name, count=99):
    """Returns each page's items, as the number in their fields' names, their question and their text."""
    person, pages = join(link, name), []
    while person.page.stage and len(pages) < count:
        pages.append(
            [
                (int(card.cssselect("input")[0].name[-1]), *(each.text_content() for each in card[0]))
                for card in person.page.tree.cssselect(".item")
            ]
        )
        check = {"plausible_6": "no", "reaction_6": "Quite calm.", "response_6": "Why is that?"}
        (person.submit_and_stop if len(pages) == count else person.submit)(responses(name) | check)
    return pages


def test_three_workers_finish_the_study_with_checks_that_are_none_of_their_real_items(link):
    for name in "abc":
        pages = judge_carefully(link, name)
        checks, real = (
            {text for page in pages for n, _, text in page if (n == 6) == kind} for kind in (True, False)
        )
        assert (len(pages), len(checks), checks & real) == (10, 10, set())
    assert set(Inference.objects.values_list("yes_votes", flat=True)) == {3}


def test_a_real_inference_is_planted_once_judged_under_this_dialogues_name_and_never_comes_again(link):
    for name in "abc":
        judge_carefully(link, name, 4)
    pages = judge_carefully(link, "dee", 4)
    for page, name in zip(pages, NAMES[4:], strict=False):
        [check] = [text for n, _, text in page if n == 6]
        assert check.startswith(f"{name}'s week was a long one, and {name} knows it")

    leave_out(Assignment.objects.filter(worker__platform_id="a").first(), actor=None, reason="Careless")
    dee = join(link, "dee")
    dee.press("Start the next task")
    assert dee.work_to_the_end() == 2
    assert (
        not Worker.objects.get(platform_id="dee").assignments.filter(task__dialogue__speaker="Ash").exists()
    )


def test_a_check_stands_before_or_after_the_real_answer_to_its_question(link):
    sides = set()
    for page in judge_carefully(link, "a") + judge_carefully(link, "b"):
        numbers, questions = [n for n, _, _ in page], [question[2:] for _, question, _ in page]
        place = numbers.index(6)
        [twin] = [at for at, question in enumerate(questions) if question == questions[place] and at != place]
        sides.add(place - twin)
    assert sides == {-1, 1}


def test_a_post_that_leaves_out_the_checks_fields_has_missed_it(link):
    join(link, "script").submit_and_stop(responses())
    assert Assignment.objects.get(worker__platform_id="script").passed_check is False


def test_a_name_is_replaced_as_a_whole_word_in_any_script(link):
    check = PlantedCheck.objects.exclude(inference=None).first()
    for name, text, planted in [
        ("Ash", "Ash washed ASH's cash", "Kim washed Kim's cash"),
        ("小明", "小明很高兴", "Kim很高兴"),
    ]:
        Dialogue.objects.filter(pk=check.inference.dialogue_id).update(speaker=name)
        Inference.objects.filter(pk=check.inference_id).update(text=text)
        assert (
            inference_to_plant(
                PlantedCheck.objects.get(pk=check.pk), Dialogue(speaker="Kim", turns=["Hi"])
            ).text
            == planted
        )

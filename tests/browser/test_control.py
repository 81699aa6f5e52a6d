import pytest

from collection.models import Dialogue, Inference, Question, Response
from tests.browser.pages import PHONE, assert_accessible, fill_in
from tests.support.designs import condition_of, controlled
from tests.support.people import responses
from tests.support.studies import join


@pytest.mark.once
def test_a_control_worker_finds_no_inference_in_a_page_or_its_source(browser):
    link = controlled(2, "--tasks-per-visit", 1, "--completion-code", "DONE", planted_percent=100)
    # One who gives their task back has left, so the draw gives their condition to the next.
    people = {name: join(link, name) for name in ("ann", "bob")}
    next(person for name, person in people.items() if condition_of(name) == "reflex").press(
        "Return this task"
    )
    page, received = browser.new_page(viewport=PHONE), []

    def keep(route):
        answer = route.fetch(max_redirects=0)
        received.append(answer.text())
        route.fulfill(response=answer)

    page.route("**/task/**", keep)
    page.goto(f"{link}?worker=cy")
    received.append(page.content())
    page.check("[name=consent]")
    page.get_by_role("button", name="Start the first task").dblclick()
    page.get_by_role("heading", name="Fit the conversation").wait_for()
    assert condition_of("cy") == "reflex"
    assert (page.locator("[data-limit]").count(), page.get_by_role("radio").count()) == (5, 0)
    assert_accessible(page)
    replies = {name: text for name, text in responses().items() if name.startswith("response")}
    fill_in(page, replies)
    page.reload()
    assert page.input_value("[name=response_5]") == replies["response_5"]
    received.append(page.content())
    page.get_by_role("button", name="Submit and finish").click()
    page.get_by_text("DONE", exact=True).wait_for()
    received.append(page.content())

    source = " ".join(received).lower()
    secrets = [*Inference.objects.values_list("text", flat=True), "inference", "plausible", "reaction"]
    secrets += [question.asked_in(Dialogue.objects.first()) for question in Question.objects.all()]
    assert replies["response_5"].lower() in source
    assert [text for text in secrets if text.lower() in source] == []
    assert sorted(Response.objects.values_list("text", flat=True)) == sorted(replies.values())

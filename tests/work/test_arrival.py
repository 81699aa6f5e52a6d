import pytest

from collection.batches.lifecycle import close_batch
from collection.models import Assignment, Batch, Visit, Worker
from tests.support.people import Person, answers, responses
from tests.support.studies import answer_one, join, launch, load

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def link():
    load(3)
    return launch(1)


def test_looking_records_nothing_and_takes_no_place(link):
    page = Person().open(f"{link}?worker=ann")
    assert "Your consent" in page.text
    assert "Use common sense" in page.text
    assert not Worker.objects.exists()


@pytest.mark.parametrize("posted", [{}, {"consent": "no"}, {"consent": ""}])
def test_without_consent_there_is_no_task_and_no_record(link, posted):
    person = Person()
    person.open(f"{link}?worker=ann")
    assert "Tick the box" in person.press("Start", posted).text
    assert not Worker.objects.exists()


def test_coming_back_resumes_the_one_hold(link):
    urls = {join(link, "ann").page.url for _ in range(3)}
    urls.add(Person().request("post", f"{link}?worker=ann", {"consent": "on"}).url)
    assert len(urls) == Assignment.objects.count() == Visit.objects.count() == 1


def test_a_get_never_takes_a_place(link):
    answer_one(link, "ann")
    assert "Ready when you are" in Person().open(f"{link}?worker=ann").text
    assert Assignment.objects.count() == 1


@pytest.mark.parametrize("worker_id", ["a" * 129, "a%00b", "%25SURVEY_CODE%25", "{{%25PROLIFIC_PID%25}}"])
def test_an_unusable_id_is_refused_with_the_reason(link, worker_id):
    page = Person().open(f"{link}?worker={worker_id}")
    assert page.status == 400
    assert "id" in page.text


def test_the_true_reason_comes_before_consent(link):
    stage_2 = launch(2)
    assert "No task is ready yet" in join(stage_2, "new").page.text
    holders = [join(link, name) for name in ("ann", "bob", "cy")]
    assert "Every task is taken right now" in join(link, "new").page.text
    for person in holders:
        person.submit(answers())
    assert "No tasks are left" in join(link, "new").page.text
    assert "other half" in join(stage_2, "ann").page.text
    close_batch(Batch.objects.get(stage=2), actor=None)
    assert "has closed" in join(stage_2, "new").page.text
    assert not Worker.objects.filter(platform_id="new").exists()


def test_a_changed_or_misused_token_shows_nothing(link):
    url = join(link, "ann").page.url
    pk = Assignment.objects.get().pk
    for wrong in (url.replace(f"/{pk}.", f"/{pk + 1}."), url[:-3] + "/", url.replace("/task/", "/visit/")):
        assert Person().request("post", wrong, answers()).status == 404
    assert Assignment.objects.get().submitted_at is None


def test_a_panel_visit_ends_with_its_code_and_return_address():
    load(4)
    link = launch(
        *(1, "--id-parameter", "pid", "--tasks-per-visit", 2, "--completion-code", "C0DE9"),
        *("--return-url", "https://panel.example/credit?id={worker}&x=1", "--reward", "0.75"),
    )
    person = Person()
    pages = [person.open(f"{link}?pid=a%26b"), person.consent(), person.submit(answers())]
    assert "Task 2 of 2" in person.page.text
    assert not any("C0DE9" in page.html or "panel.example" in page.html for page in pages)
    for page in (person.submit(answers()), Person().open(f"{link}?pid=a%26b")):
        assert "C0DE9" in page.text
        assert "$1.50" in page.text
        assert page.link("Return to") == "https://panel.example/credit?id=a%26b&x=1"
    assert Assignment.objects.count() == 2


def test_a_visit_cut_short_by_lack_of_tasks_still_gets_its_code():
    load(1)
    person = join(launch(1, "--tasks-per-visit", 5, "--completion-code", "C0DE9"), "ann")
    assert "C0DE9" in person.submit(answers()).text


def test_the_code_cannot_be_had_early():
    load(3)
    person = join(launch(1, "--tasks-per-visit", 2, "--completion-code", "C0DE9"), "ann")
    assert "C0DE9" not in person.press("Return this task").html
    person.press("Start the next task")
    between = person.submit_and_stop(answers())
    assert "C0DE9" not in person.request("post", between.url, {"finish": "1"}).html


def test_without_a_set_number_of_tasks_the_worker_chooses_when_to_finish():
    load(3)
    person = answer_one(launch(1, "--completion-code", "C0DE9"), "ann")
    assert "C0DE9" not in person.page.html
    assert "C0DE9" in person.press("Finish").text


def test_a_panel_link_without_its_id_is_refused():
    load(1)
    assert Person().open(launch(1, "--id-parameter", "id") + "?ID=7").status == 400


def test_a_visit_waits_for_tasks_that_are_still_coming():
    load(3)
    stage_1 = launch(1, "--limit", 2)
    link = launch(2, "--tasks-per-visit", 3, "--completion-code", "C0DE9")
    answer_one(stage_1, "ann")
    bob = join(link, "bob")
    assert "No task is ready yet" in bob.submit(responses()).text
    assert "C0DE9" not in bob.request("post", bob.page.url, {"finish": 1}).text
    answer_one(stage_1, "di")
    bob.reload()
    bob.press("Start the next task")
    assert "C0DE9" in bob.submit(responses()).text


def test_a_hold_in_a_closed_batch_does_not_block_the_next_link(link):
    join(link, "ann")
    close_batch(Batch.objects.get(), actor=None)
    ann = join(launch(1, "--reward", "0.50"), "ann")
    assert "earned $0.50" in ann.submit_and_stop(answers()).text

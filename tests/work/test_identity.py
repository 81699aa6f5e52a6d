from urllib.parse import quote

import pytest

from collection.models import Worker
from tests.support.people import Person, answers
from tests.support.studies import join, launch, load

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize(
    "unfilled", ["[pid]", "<ID>", "[%25PID%25]", "undefined", "null", "ID", "{{id}}?a=1"]
)
def test_an_unfilled_id_is_refused(unfilled):
    load(1)
    assert "was not filled" in Person().open(f"{launch(1, '--id-parameter', 'pid')}?pid={unfilled}").text


@pytest.mark.parametrize(
    ("query", "stored"),
    [
        ("pid=p1?campaign=a", "p1"),
        ("pid=p3&pid={{%25PID%25}}", "p3"),
        ("pid=a+b@x.org", "a+b@x.org"),
        ("pid=Jose%CC%81", "José"),
        ("pid=Ann+Lee", "Ann Lee"),
    ],
)
def test_an_id_is_stored_as_it_was_meant(query, stored):
    load(1)
    Person().arrive(f"{launch(1, '--id-parameter', 'pid')}?{query}")
    assert Worker.objects.get().platform_id == stored


def test_a_worker_stored_under_an_untidy_id_stays_that_worker():
    load(1)
    link = launch(1)
    task = join(link, "someone").page.url
    Worker.objects.update(platform_id="a b@x.org")
    assert join(link, "a+b@x.org").page.url == task


def test_a_plain_link_cannot_take_an_invited_name():
    load(1)
    personal = launch(1, "--invite", "Ann").partition(": ")[2]
    assert join(launch(2), "Ann").page.status == 400
    assert Person().arrive(personal).page.stage == 1
    assert join(launch(2), "ann").page.status == 400


@pytest.mark.parametrize(
    ("first", "second"), [("Ann@x.org", "ann@x.org"), ("Élodie", "élodie"), ("ЖАННА к (1)", "Жанна К (1)")]
)
def test_an_id_typed_in_another_case_is_the_same_worker(first, second):
    load(1)
    join(launch(1), quote(first)).submit(answers())
    assert "other half" in join(launch(2), quote(second)).page.text
    assert list(Worker.objects.values_list("platform_id", flat=True)) == [first]


def test_workers_stored_under_two_cases_stay_apart_and_out_of_each_others_stage():
    study = load(2)
    stage_1 = launch(1)
    join(stage_1, "Ann").submit_and_stop(answers())
    study.workers.create(platform_id="ann")
    assert "other half" in join(launch(2), "ann").page.text
    join(stage_1, "ann").submit(answers("two"))
    assert [each.assignments.count() for each in study.workers.all()] == [1, 1]


def test_a_panels_ids_are_never_merged():
    load(2)
    link = launch(1, "--id-parameter", "pid")
    for each in ("aB3", "Ab3"):
        Person().arrive(f"{link}?pid={each}")
    assert Worker.objects.count() == 2

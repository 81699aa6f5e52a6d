import pytest

from collection.models import Assignment, Batch, Visit
from collection.pay.fair import earnings, top_ups
from tests.support.people import Page
from tests.support.studies import answer_one, change_terms, join, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def study_with_times(seconds):
    study = load(len(seconds))
    join(launch(1, "--reward", "0.25"), "ann").work_to_the_end()
    for work, each in zip(Assignment.objects.all(), seconds, strict=True):
        Assignment.objects.filter(pk=work.pk).update(seconds=each)
    return study


@pytest.mark.parametrize(
    ("seconds", "hourly_cents", "top_up"),
    [([40, 45, 50, 60, 60, 90, 150, 200, 240], 866, 165), ([50, 60, 60, 70, 1800], 833, 100)],
    ids=["slow tasks count", "a long break is cut"],
)
def test_the_hourly_rate_is_pay_over_the_sum_of_capped_times(seconds, hourly_cents, top_up):
    study = study_with_times(seconds)
    [each] = top_ups(study)
    assert (each.earnings.hourly_cents, each.cents) == (hourly_cents, top_up)


def test_rejected_work_counts_in_the_lowest_rate_and_gets_no_top_up():
    study = load(2)
    link = launch(1, "--reward", "1")
    for name in ("ann", "bob"):
        answer_one(link, name)
    Assignment.objects.update(seconds=60)
    Batch.objects.update(channel="prolific")
    change_terms(channel="prolific", tasks_per_visit=1)
    Visit.objects.update(state="approved")
    Visit.objects.filter(worker__platform_id="bob").update(state="rejected")
    assert sorted(each.hourly_cents for each in earnings(list(study.batches.all())).values()) == [0, 6000]
    assert top_ups(study) == []
    report = Page("", 200, run("report", "s")[0], {})
    assert report.tree.xpath("//*[text()='Lowest hourly pay']/following-sibling::*[1]/text()") == ["$0.00"]

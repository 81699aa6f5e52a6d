import pytest

from collection.models import Study
from quality.reports.pass_rates import pass_rate
from tests.support.studies import export, join, judge, launch, load, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize(
    ("required", "votes", "verdict"),
    [
        (3, "", "undecided"),
        (3, "y", "undecided"),
        (3, "yn", "undecided"),
        (3, "yy", "kept"),
        (3, "yny", "kept"),
        (3, "nn", "filtered"),
        (3, "ynn", "filtered"),
        (1, "y", "kept"),
        (4, "yynn", "undecided"),
        (4, "yyy", "kept"),
    ],
)
def test_a_verdict_needs_more_than_half_of_the_votes_required(required, votes, verdict):
    load(1)
    Study.objects.update(votes_required=required)
    join(launch(1), "writer").work_to_the_end()
    link = launch(2)
    for number, vote in enumerate(votes):
        judge(link, f"judge{number}", objects_to=range(1, 6) if vote == "n" else ())
    assert status()["inferences"][verdict] == 5
    [record] = export()
    assert (record["reaction_4"] == "sad") == (verdict == "kept")
    assert len(record["responses_4"]) == (votes.count("y") if verdict == "kept" else 0)


@pytest.mark.parametrize(("passed", "checked"), [(0, 10), (10, 10), (81, 263), (1, 1)])
def test_the_interval_is_wilsons(passed, checked):
    from scipy.stats import binomtest

    expected = binomtest(passed, checked).proportion_ci(method="wilson")
    assert pass_rate(passed, checked).interval == pytest.approx(tuple(expected))


def test_no_checks_give_no_rate():
    assert pass_rate(0, 0).rate is None

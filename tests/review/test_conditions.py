"""Reviewing a study whose control has no inferences and no votes."""

from collections import Counter

import pytest
from django.urls import reverse

from collection.models import Assignment, Feedback, Response, Study
from quality.models import SpotCheck
from quality.review.sampling import draw_sample
from tests.review.pages import flag_on, page_of
from tests.support.designs import WITH_A_CONTROL, controlled, fill_stage_2
from tests.support.studies import export, status

pytestmark = pytest.mark.django_db(transaction=True)


def checks_of(condition):
    return SpotCheck.objects.filter(response__assignment__task__condition=condition).order_by("pk")


def test_the_spot_check_draws_from_each_condition_alike_and_asks_a_control_one_question(admin_client, decide):
    fill_stage_2(controlled(votes_required=2, spot_check_percent=50))
    assert (draw_sample(Study.objects.get()), draw_sample(Study.objects.get())) == (10, 0)
    assert Counter(each.response.box for each in checks_of("reflex")) == dict.fromkeys(range(1, 6), 1)
    assert len({each.response.inference.question_id for each in checks_of("reflect")}) == 5

    based, (good, bad) = checks_of("reflect")[0], checks_of("reflex")[:2]
    shown = admin_client.get(page_of("spotcheck", good)).text
    assert not any(words in shown for words in ("based on the inference", "Ignores its inference", "yes-yes"))
    for check, wrong in [(good, "yes-yes"), (based, "yes"), (good, "drop-ignores_inference")]:
        assert "Choose " in decide("spotcheck", check, wrong).text
    assert status()["spot_checks"]["done"] == 0
    for check, answer in [(based, "yes-yes"), (good, "no"), (good, "undo"), (good, "yes"), (bad, "no")]:
        decide("spotcheck", check, answer)
    assert "Checked: not sensible<" in admin_client.get(page_of("spotcheck", bad)).text

    def rates(counts):
        checks = counts["spot_checks"]
        return [
            (checks[name]["passed"], checks[name]["checked"]) for name in ("sensible", "based_on_inference")
        ]

    now = status()
    assert list(map(rates, [now, *now["conditions"]])) == [
        [(2, 3), (1, 1)],
        [(1, 1), (1, 1)],
        [(1, 2), (0, 0)],
    ]
    results = {row["response"]: row["spot_check"] for row in export("--format", "flat")}
    assert (results[good.response.text], results[bad.response.text]) == ("passed", "not sensible")


@pytest.mark.long
def test_a_controls_reply_can_be_found_read_coached_dropped_and_restored(admin_client, decide):
    fill_stage_2(
        controlled(votes_required=1, conditions=[*WITH_A_CONTROL, {"name": "plain"}], show=["context"])
    )
    reply, study = Response.objects.get(box=2), Study.objects.get()
    worker, flag = reply.assignment.worker, flag_on(reply)
    own_page = reverse("admin:collection_worker_change", args=[worker.pk])
    pages = [page_of("reviewedresponse", reply), page_of("flag", flag), page_of("flaggedworker", worker)]
    for address in [*pages, page_of("flag", flag_on(reply.assignment, "fast")), own_page]:
        text = admin_client.get(address).text
        assert "Sam got job 1." in text
        assert (reply.text in text, "without an inference" in text, "Plausible" in text) == (
            True,
            True,
            False,
        )
    assert "Condition reflex" in admin_client.get(reverse("admin:collection_worker_changelist")).text

    def listed(queue, **query):
        return (
            admin_client.get(reverse(f"admin:quality_{queue}_changelist"), query).context["cl"].result_count
        )

    ours = {"assignment__task__study__id__exact": study.pk}
    assert listed("reviewedresponse", **ours, q="d1") == 15
    assert listed("reviewedresponse", **ours, condition="reflex") == 5
    assert listed("heldwork", show="released") == Assignment.objects.filter(task__stage=1).count() == 1

    admin_client.post(own_page, {"response": reply.pk, "reason": "Nice"})
    assert Feedback.objects.get().question == "In reply to “I got job number 1.”"
    decide("flag", flag, "dropped")
    assert (status()["responses"], status()["dropped_responses"]) == (14, 1)
    assert "its vote counts" not in admin_client.get(pages[0]).text
    decide("flag", flag, "undo")
    assert status()["responses"] == 15

"""What the pages of a concern, a worker and a visit show beside the text."""

import pytest
from django.urls import reverse
from lxml import html

from collection.models import Assignment, Response
from quality.models import Concern, SpotCheck
from tests.review.pages import flag_on, page_of

pytestmark = pytest.mark.django_db(transaction=True)


def texts(page, selector):
    return [" ".join(each.text_content().split()) for each in html.fromstring(page.text).cssselect(selector)]


def test_each_vote_stands_beside_the_others_and_every_page_keeps_its_tabs(judged, admin_client):
    work = Assignment.objects.get(worker__platform_id="a")
    about = {"study": work.task.study, "worker": work.worker, "work": [work.pk]}
    concern = page_of("concern", Concern.objects.create(kind="disagrees", priority=1, **about))
    worker = reverse("admin:collection_worker_change", args=[work.worker_id])
    visit = reverse("admin:collection_visit_change", args=[work.visit_id])
    flag = flag_on(work, "fast")
    for url in (concern, worker, visit, page_of("flag", flag), page_of("flaggedworker", work.worker)):
        page = admin_client.get(url)
        assert texts(page, ".vote")[1:3] == ["Plausible: no Others: 2 yes", "Plausible: yes Others: 2 yes"]
        assert texts(page, ".vote .waiting") == ["Plausible: no"]
        assert texts(page, ".flag-reason .badge") == ["Implausible speed"]
    assert "answered differently on 1 of 5" in admin_client.get(concern).text

    items = {
        "flag": flag,
        "flaggedworker": work.worker,
        "reviewedinference": judged[0],
        "reviewedresponse": Response.objects.first(),
        "spotcheck": SpotCheck.objects.first(),
        "heldwork": judged[0].assignment,
    }
    tabs = {worker: "Workers", visit: "Pay", concern: "Review"}
    for url, tab in (tabs | {page_of(*each): "Review" for each in items.items()}).items():
        [current] = texts(admin_client.get(url), ".tabs [aria-current]")
        assert current.endswith(tab)


def test_a_spot_check_shows_no_flag_and_no_vote(judged, admin_client):
    check = SpotCheck.objects.first()
    flag_on(check.response)
    assert "Abusive language" in admin_client.get(page_of("reviewedresponse", check.response)).text
    assert texts(admin_client.get(page_of("spotcheck", check)), ".flag-reason, .vote") == []

import re

import pytest
from django.urls import reverse

from collection.models import Assignment, Watch
from collection.pay.owed import account_of
from collection.work.refusals import Refusal
from conversation.live.endings import leave
from conversation.reported import refusal_after_reports, stands_reported
from conversation.reports import report_abuse
from quality.models import Flag
from reflect_site.notifications.findings import findings
from reflect_site.notifications.wording import letter
from tests.support.admin import page_of, press
from tests.support.members import client_of, member
from tests.support.studies import load
from tests.support.talks import fresh, open_talks, pair, sit_down, take_turn, talk_to_the_end

pytestmark = pytest.mark.django_db


def review(client, flag):
    return page_of(client.get(reverse("admin:quality_flag_change", args=[flag.pk])))


def pay_waits(seat):
    return Assignment.objects.get(seat=seat).has_open_flags


def test_a_report_ends_the_talk_and_waits_for_a_reviewer_who_sees_no_real_id():
    study = load(3)
    batch, reviewer = open_talks(study), client_of(member(study, "reviewer"))
    rude, reporter = pair(batch, "realid-1", "realid-2")
    take_turn(rude, "<b>Go away</b>")
    assert report_abuse(reporter, "<i>They were rude</i>")
    assert not report_abuse(reporter, "Again")
    assert (fresh(reporter).talk.ending, account_of(reporter.worker).owed) == ("reported", 100)
    assert (pay_waits(rude), pay_waits(reporter)) == (True, False)
    study.refresh_from_db()
    [news] = [each.news for each in findings(Watch(study=study)) if each.key == "reports"]
    assert "1 report of abuse waits for review." in letter(study, [news]).body

    flag, held_back = Flag.objects.get(), study.talks.filter(stands_reported())
    page = review(reviewer, flag)
    assert "&lt;b&gt;Go away" in page.html
    assert "&lt;i&gt;They were rude" in page.html
    assert "realid" not in page.html
    assert held_back.exists()
    press(reviewer, page, "It's fine")
    assert (held_back.exists(), pay_waits(rude)) == (False, False)
    press(reviewer, review(reviewer, flag), "Undo the last")
    assert (held_back.exists(), pay_waits(rude)) == (True, True)
    press(reviewer, review(reviewer, flag), "Uphold and drop")
    assert (held_back.exists(), fresh(rude).assignment.status) == (True, "excluded")
    assert account_of(rude.worker).owed == 100

    # On the last page, a report changes no ending, and whoever left has no work to drop.
    leaver, stayer = pair(batch, "cy", "di")
    leave(leaver)
    assert report_abuse(stayer, "")
    assert fresh(stayer).talk.ending == "left"
    assert "Uphold and drop" not in review(reviewer, Flag.objects.latest("pk")).html
    together = page_of(reviewer.get(reverse("admin:quality_flaggedworker_change", args=[leaver.worker_id])))
    assert re.search("gave no reason", together.html)
    press(reviewer, together, "Uphold and drop")
    assert held_back.count() == 2


def test_reporting_at_once_cannot_be_repeated_without_a_reviewer(chat):
    study = load(4)
    batch, reviewer = open_talks(study, partner="tiny"), client_of(member(study, "reviewer"))
    for _ in range(2):
        report_abuse(seat := sit_down(batch, "ana"), "No")
        type(seat).objects.update(state="closed")
    assert not pay_waits(seat)
    assert refusal_after_reports(seat.worker) == Refusal.SUSPENDED
    assert sit_down(batch, "ana") is None
    first, second = Flag.objects.order_by("pk")
    for flag in (first, second):
        press(reviewer, review(reviewer, flag), "It's fine")
    assert refusal_after_reports(seat.worker) == Refusal.NONE_LEFT
    press(reviewer, review(reviewer, second), "Undo the last")
    press(reviewer, review(reviewer, second), "Uphold")
    assert sit_down(batch, "ana")


def test_someone_with_two_open_reports_waits_for_a_reviewer():
    batch = open_talks(load(3))
    for name in ("ben", "cy"):
        seats = pair(batch, "ana", name)
        talk_to_the_end(seats)
        rude, reporter = sorted(seats, key=lambda each: each.worker.platform_id)
        assert refusal_after_reports(rude.worker) is None
        report_abuse(reporter, "Rude")
        type(rude).objects.update(state="closed")
    assert sit_down(batch, "ana") is None
    assert sit_down(batch, "ben")

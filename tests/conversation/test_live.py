from datetime import timedelta

import pytest
from django.utils import timezone

from collection.models import Task
from collection.pay.owed import account_of
from conversation.live.clock import tend_everything
from conversation.live.endings import leave
from conversation.live.last_page import close_seat, keep_unsent
from tests.support.studies import load
from tests.support.talks import (
    converse,
    fresh,
    let_time_pass,
    look,
    open_talks,
    pair,
    sit_down,
    talk_to_the_end,
)

pytestmark = pytest.mark.django_db


def test_everyone_is_paid_for_what_they_did():
    batch = open_talks(load(3))
    finishers = pair(batch)
    assert talk_to_the_end(finishers).ending == "finished"
    leaver, stayer = pair(batch, "cy", "di")
    leave(leaver)
    tend_everything()
    alone = sit_down(batch, "ed")
    let_time_pass(300)
    assert look(alone).outcome == "no_partner"
    owed = [account_of(fresh(each).worker).owed for each in [*finishers, leaver, stayer, alone]]
    assert owed == [100, 100, 0, 100, 125]
    assert list(
        Task.objects.order_by("pk").values_list("withdrawn", "counted", "free_places", "withheld")
    ) == [
        (False, 2, 0, 0),
        (True, 1, 1, 0),
        (False, 0, 2, 0),
        (False, 0, 0, 2),
    ]


def test_nobody_comes_in_without_a_place_and_nobody_gets_a_topic_twice():
    batch = open_talks(load(2))
    talk_to_the_end(first := pair(batch))
    for seat in first:
        close_seat(seat, {})
    second = pair(batch, "ana", "cy")
    assert (second[0].talk.topic, sit_down(batch, "late")) == ("Sam got job 2.", None)

    leave(second[0])
    for seat in second:
        close_seat(seat, {})
    tend_everything()
    converse()
    assert (sit_down(batch, "ana"), sit_down(batch, "late").state) == (None, "waiting")


def test_time_to_reply_starts_once_both_have_seen_the_page():
    batch = open_talks(load(1))
    early, late = sit_down(batch, "ana"), sit_down(batch, "ben")
    let_time_pass(55)
    assert (fresh(early).has_arrived, late.has_arrived) == (False, True)
    assert look(early).talk.deadline - timezone.now() > timedelta(minutes=3)


def test_someone_who_is_typing_gets_one_more_minute_and_no_more():
    first, second = pair(open_talks(load(1)))
    keep_unsent(first, {"message": "Nearly th"}, 1)
    let_time_pass(241)
    assert look(second).state == "talking"
    let_time_pass(61)
    assert (look(second).outcome, fresh(first).outcome) == ("partner_left", "idle")


def test_two_friends_cannot_be_paid_again_and_again_for_leaving_each_other():
    batch = open_talks(load(5), "--budget", 100)
    for _ in range(2):
        seats = {each.worker.platform_id: each for each in pair(batch)}
        leave(seats["ana"])
        for seat in seats.values():
            close_seat(seat, {})
    assert (sit_down(batch, "ana"), sit_down(batch, "ben")) == (None, None)

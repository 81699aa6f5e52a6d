import pytest

from collection.models import Task
from collection.pay.owed import account_of
from conversation.live.clock import tend_everything
from conversation.live.endings import leave
from tests.support.studies import load
from tests.support.talks import fresh, let_time_pass, look, open_talks, pair, sit_down, talk_to_the_end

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

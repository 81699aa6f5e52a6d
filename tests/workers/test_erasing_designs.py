"""Erasing and deleting in a study with conditions and several base turns."""

import pytest

from collection.models import Dialogue, Response, Study, Task
from tests.support.designs import WITH_A_CONTROL, condition_of, fill_stage_2, redesign
from tests.support.rules import check_rules
from tests.support.studies import dialogue, join, launch, load, run
from tests.workers.leaver import ID, columns_holding

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.long]


def test_an_erasure_reaches_every_cut_and_condition_and_the_study_can_be_deleted(monkeypatch):
    load([dialogue(1, base_turn=[1, 3], metadata={"by": ID})])
    redesign(conditions=WITH_A_CONTROL, votes_required=1)
    first = launch(1)
    person = join(first, ID)
    person.submit_and_stop({f"answer_{n}": f"A zebra, number {n}" for n in range(1, 6)})
    join(first, "ann").work_to_the_end()
    count = fill_stage_2(launch(2))
    assert Dialogue.objects.filter(metadata__icontains=ID).count() == 2
    control = next(name for name in (f"judge{n}" for n in range(count)) if condition_of(name) == "reflex")

    run("erase", "s", ID, "--yes")
    assert columns_holding([ID, "zebra"]) == set()
    assert Response.objects.filter(inference=None, text__contains=control).exists()
    check_rules("s")
    run("erase", "s", control, "--yes")
    assert columns_holding([control]) == set()

    monkeypatch.setattr("reflect_site.services.deletion.WIDE_ROWS_PER_DELETE", 1)
    run("delete", "s", "--yes")
    assert [each.objects.count() for each in (Study, Task, Dialogue)] == [0, 0, 0]

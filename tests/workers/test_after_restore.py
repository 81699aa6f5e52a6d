"""`after_restore` erases again. The rows are put back as a restored dump would put them."""

import pytest
from django.core.management import call_command

import reflect
from collection.models import Study, Visit, Worker
from tests.support.studies import answer_one, join, launch, load, run
from tests.workers.leaver import ID, SECRETS, columns_holding, spread_the_leaver

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def dump(tmp_path):
    """Saves the rows, and returns the function that restores them."""

    def restore():
        call_command("flush", interactive=False, inhibit_post_migrate=True)
        run("loaddata", tmp_path / "dump.json")
        return run("after_restore")[0]

    def dump():
        run("dumpdata", "--output", tmp_path / "dump.json")
        return restore

    return dump


def test_a_dump_from_before_the_payment_and_the_erasure_loses_the_text_and_the_id(dump):
    spread_the_leaver()
    restore = dump()
    run("owed", "s", "--mark-paid")
    run("erase", "s", ID, "--yes")
    assert "Erased 1 worker again" in restore()
    assert columns_holding(SECRETS) == set()


def test_a_dump_from_before_they_came_loses_the_id_from_its_rosters(dump):
    load(1)
    link = launch(1)
    reflect.roster("good", add=[ID, "ann"])
    restore = dump()
    answer_one(link, ID)
    run("erase", "s", ID, "--yes")
    restore()
    assert reflect.roster("good") == ["ann"]


def test_an_id_that_went_under_an_older_dump_stays_where_it_is_still_owed(dump):
    load(2)
    ann = join(launch(1, "--reward", "1"), ID)
    with_nothing_owed = dump()
    ann.work_to_the_end()
    run("erase", "s", ID, "--yes")
    with_nothing_owed()
    assert Worker.objects.get().id_erased
    # This is how the newer database stood, with the debt.
    Worker.objects.update(platform_id=ID, id_erased=False)
    Visit.objects.update(tasks_done=2)
    run("after_restore")
    assert f"{ID},2,2.00" in run("owed", "s")[0]


def test_a_deleted_study_is_deleted_again(dump):
    load(1), load(1, name="other")
    restore = dump()
    run("delete", "s", "--yes")
    assert "Left out s," in restore()
    assert Study.objects.get().name == "other"

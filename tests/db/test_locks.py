"""Row locks on PostgreSQL. SQLite has one lock for all writers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from collection.batches.lifecycle import close_batch
from collection.models import Assignment, Batch
from collection.workers import exclusion
from tests.support.processes import wait_until
from tests.support.site import ROOT
from tests.support.studies import answer_one, launch, load, needs_postgresql

pytestmark = pytest.mark.django_db(transaction=True)


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
        )
        return cursor.fetchone()


@pytest.mark.lab
@needs_postgresql
def test_a_batch_closes_while_work_is_being_left_out(monkeypatch):
    """The close begins once the task's row has changed, and before the budget is looked at."""
    load(2)
    answer_one(launch(1, "--reward", "1", "--budget", "10"), "ann")
    withhold, closing = exclusion.withhold_places, []

    def close():
        try:
            close_batch(Batch.objects.get(), actor=None)
        finally:
            connections.close_all()

    def withhold_and_start_closing(*arguments, **options):
        withheld = withhold(*arguments, **options)
        closing.append(pool.submit(close))
        wait_until(someone_waits, "the close to wait for a lock")
        return withheld

    monkeypatch.setattr(exclusion, "withhold_places", withhold_and_start_closing)
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            exclusion.leave_out(Assignment.objects.get(), actor=None, reason="Careless")
        closing[0].result()
    assert (Batch.objects.get().status, Assignment.objects.get().status) == ("closed", "excluded")


def test_only_the_db_folder_locks_studies_workers_and_tasks():
    sources = (
        path
        for app in ("collection", "quality", "evaluation", "reflect_site")
        for path in (ROOT / app).rglob("*.py")
    )
    locking = {
        path.relative_to(ROOT).as_posix() for path in sources if "select_for_update" in path.read_text()
    }
    assert locking == {"collection/db/locks.py", "collection/db/open_tasks.py", "quality/review/leases.py"}

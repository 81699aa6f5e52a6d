"""Row locks on PostgreSQL. SQLite has one lock for all writers."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from collection.batches.lifecycle import close_batch
from collection.db.locks import lock
from collection.db.process_locks import exclusive, require_exclusive
from collection.models import Assignment, Batch
from collection.studies.catalog import ensure_study
from collection.workers import exclusion
from tests.support.processes import wait_until
from tests.support.source import source_files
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
    locking = {path for path, source in source_files().items() if "select_for_update" in source}
    of_their_own_rows = {"quality/review/leases.py", "conversation/live/locks.py"}
    assert locking == {"collection/db/locks.py", "collection/db/open_tasks.py", *of_their_own_rows}


def test_a_lock_outside_a_transaction_is_refused():
    with pytest.raises(RuntimeError, match="needs a transaction"):
        lock(study=ensure_study("s").pk)


def test_work_is_not_changed_without_its_locks(django_assert_num_queries):
    load(1)
    answer_one(launch(1), "ann")
    work = Assignment.objects.get()
    study_id, worker = work.task.study_id, work.worker

    def is_refused(what):
        with pytest.raises(RuntimeError, match=f"{what} .* must be locked"), django_assert_num_queries(0):
            exclusion.leave_out_together(worker, [work.pk], actor=None, reason="Careless")

    with transaction.atomic():
        lock(study=study_id, workers=worker.pk)
    with transaction.atomic():
        is_refused("Study")  # The locks ended with their transaction.
        lock(study=study_id, workers=worker.pk + 1)
        is_refused("Worker")
        with transaction.atomic():
            lock(workers=worker.pk)
            transaction.set_rollback(True)
        is_refused("Worker")  # A rollback to a savepoint gives up the locks taken since.
        with transaction.atomic():
            lock(workers=worker.pk)
        exclusion.leave_out_together(worker, [work.pk], actor=None, reason="Careless")
    assert Assignment.objects.get().status == "excluded"


def test_a_jobs_lock_is_known_only_while_it_is_held():
    with exclusive("one", wait=True):
        require_exclusive("one")
        with pytest.raises(RuntimeError):
            require_exclusive("another")
    with pytest.raises(RuntimeError):
        require_exclusive("one")


def test_no_function_leaves_locking_to_its_caller_by_a_comment():
    plea = re.compile(r"caller (has|must|holds)[^.]* lock|\b(under|hold|needs) (the|its) [\w' ]*lock\b", re.I)
    assert [path for path, source in source_files().items() if plea.search(source)] == []

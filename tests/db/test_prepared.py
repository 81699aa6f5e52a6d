"""A prepared query gives what the ORM gives."""

from urllib.parse import quote

import pytest
from django.db import close_old_connections, connection
from django.db.models import Count
from django.forms import model_to_dict
from django.utils import timezone

from collection.db.prepared import insert_if_new, prepared, save
from collection.models import Assignment, Worker
from tests.support.studies import answer_one, launch, load, needs_postgresql

pytestmark = pytest.mark.django_db(transaction=True)
AWKWARD = "o'ne %s 100% é"


def work_of(name, before):
    work = Assignment.objects.filter(worker__platform_id=name, started_at__lt=before).exclude(comment=AWKWARD)
    return work.select_related("task__dialogue", "task__adds_to").annotate(answers=Count("inferences"))


def test_rows_relations_and_annotations_match_for_each_new_argument():
    load(2)
    link, find = launch(1), prepared(work_of)
    for name in ("ann", AWKWARD):
        answer_one(link, quote(name))
        [ours], [theirs] = find(name, timezone.now()), work_of(name, timezone.now())
        assert model_to_dict(ours) == model_to_dict(theirs)
        assert (ours.answers, ours.task.adds_to) == (5, None)
        assert ours.task.dialogue.turns == theirs.task.dialogue.turns
        assert find(name, ours.started_at) == []


def test_a_saved_row_reads_back_and_named_fields_change_alone():
    worker = Worker(study=load(1), platform_id=AWKWARD, consented_at=timezone.now())
    save(worker)
    assert model_to_dict(Worker.objects.get()) == model_to_dict(worker)
    worker.blocked = worker.excluded = True
    save(worker, ("blocked",))
    assert Worker.objects.values_list("blocked", "excluded").get() == (True, False)


def test_a_row_that_is_there_already_is_not_inserted():
    study = load(1)
    first, twin = (Worker(study=study, platform_id="ann") for _ in range(2))
    assert (insert_if_new(first), insert_if_new(twin)) == (True, False)
    assert (Worker.objects.get().pk, twin.pk) == (first.pk, None)


@pytest.mark.lab
@needs_postgresql
def test_a_connection_that_died_between_requests_is_replaced():
    find = prepared(work_of)
    find("ann", timezone.now())
    close_old_connections()
    with connection.copy().cursor() as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    other.db.close()
    assert find("ann", timezone.now()) == []

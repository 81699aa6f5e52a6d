import pytest
from django.core.management import CommandError

from collection.models import Batch, Study
from tests.support.studies import answer_one, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_archiving_closes_a_batch_that_has_finished():
    load(1)
    answer_one(launch(1), "ann")
    run("archive", "s")
    assert (Study.objects.get().archived, Batch.objects.get().status) == (True, "closed")


def test_a_study_that_owes_its_workers_stays_in_sight():
    load(1)
    answer_one(launch(1, "--reward", "5"), "ann")
    with pytest.raises(CommandError, match=r"owed \$5\.00"):
        run("archive", "s")
    assert (Study.objects.get().archived, Batch.objects.get().status) == (False, "open")
    run("owed", "s", "--mark-paid")
    run("archive", "s")
    assert Study.objects.get().archived

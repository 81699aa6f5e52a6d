import pytest

from collection.models import Batch, Study
from tests.support.studies import answer_one, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_archiving_closes_a_batch_that_has_finished():
    load(1)
    answer_one(launch(1), "ann")
    run("archive", "s")
    assert (Study.objects.get().archived, Batch.objects.get().status) == (True, "closed")

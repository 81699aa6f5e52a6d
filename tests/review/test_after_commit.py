from contextlib import suppress

import pytest
from django.db import transaction

from collection.db.after_commit import once_after_commit

pytestmark = pytest.mark.django_db(transaction=True)


def test_each_study_is_followed_up_once_despite_a_rollback_or_a_failure(caplog):
    called = []

    def follow(study_id):
        called.append(study_id)
        raise ValueError

    with transaction.atomic():
        with suppress(KeyError), transaction.atomic():
            once_after_commit(follow, 1, robust=True)
            raise KeyError
        for study_id in (2, 1, 2, 1):
            once_after_commit(follow, study_id, robust=True)
    assert (called, len(caplog.records)) == ([2, 1], 2)

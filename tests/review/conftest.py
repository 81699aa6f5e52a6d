import pytest

from collection.models import Inference, Study
from tests.review.pages import page_of
from tests.support.studies import judge, ready_for_stage_2, run


@pytest.fixture
def judged():
    """Inference 1 is filtered, and inference 2 is kept over an objection."""
    link = ready_for_stage_2()
    Study.objects.update(spot_check_percent=25)
    for name, objects_to in {"a": [1, 2], "b": [1], "c": []}.items():
        judge(link, name, objects_to)
    run("sweep")
    return list(Inference.objects.order_by("question__position"))


@pytest.fixture
def decide(admin_client):
    def decide(queue, item, decision, **fields):
        return admin_client.post(page_of(queue, item), {"decision": decision, **fields}, follow=True)

    return decide

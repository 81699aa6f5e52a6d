import json

import pytest

from evaluation.models import Item
from quality.review.decisions import drop_response, restore_response
from tests.support.studies import finished_study, join, run

pytestmark = pytest.mark.django_db(transaction=True)


def rate_all(link, name):
    rater, seen = join(link, name), []
    while boxes := rater.page.tree.cssselect("input[type=radio]"):
        seen += rater.page.turns
        rater.submit({box.name: "yes" for box in boxes})
    return seen


def test_a_dropped_response_leaves_its_round_and_comes_back_with_an_undo(admin_user, page, tmp_path):
    finished_study(2)
    link = run("rate", "s")[0].splitlines()[-1]
    rate_all(link, "ann")
    response = Item.objects.get(system="reflect", dialogue__public_id="d0").response
    drop_response(response, actor=admin_user, reason="Rude")
    assert rate_all(link, "bob") == ["News 1."]
    [result] = json.loads(run("ratings", "s", "--json", "--csv", tmp_path / "votes.csv")[0])["rounds"]
    assert (result["contexts"], result["contexts_left_out"]) == (1, 1)
    assert (tmp_path / "votes.csv").read_text().count(",withdrawn,") == 6
    assert "Contexts left out" in page("round", None, 1).text
    restore_response(response, actor=admin_user)
    assert sorted(rate_all(link, "cy")) == ["News 0.", "News 1."]

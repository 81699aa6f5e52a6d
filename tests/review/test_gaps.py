import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.models import Batch, Inference, Response, Study, Task
from quality.review.decisions import drop_response, rule_on_inference
from tests.support.people import Page
from tests.support.studies import export, join, judge, launch, ready_for_stage_2, run, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _judged():
    """Inference 1 is filtered, and inference 2 is kept with only two responses."""
    link = ready_for_stage_2()
    for name, objects_to in {"a": [1, 2], "b": [1], "c": []}.items():
        judge(link, name, objects_to)


def boxes(person):
    return [
        box.get("name")
        for box in person.page.tree.cssselect("[data-limit]")
        if "reaction" not in box.get("name")
    ]


def fill_gaps():
    stage_1, stage_2 = launch(1, "--fill-gaps"), launch(2, "--fill-gaps")
    writer = join(stage_1, "second writer")
    assert boxes(writer) == ["answer_1"]
    writer.submit({"answer_1": "ambitious"})
    for name in "abd":
        judge(stage_2, name)


def test_only_what_is_missing_is_asked_for_and_the_record_ends_whole():
    assert "Tasks        1, with 1 assignment" in run("launch", "s", "--stage", 2, "--fill-gaps")[0]
    link = launch(2, "--fill-gaps")
    assert join(link, "c").page.stage is None
    assert boxes(join(link, "d")) == ["response_2"]
    fill_gaps()
    [record] = export()
    assert record["reaction_1"] == "ambitious"
    assert [len(record[f"responses_{n}"]) for n in range(1, 6)] == [3] * 5
    assert status()["responses"] == 15


def test_gaps_are_filled_once_not_in_a_loop():
    launch(1, "--fill-gaps")
    with pytest.raises(CommandError, match="no Stage 1 gaps"):
        launch(1, "--fill-gaps", "--limit", 9)
    join(launch(1, "--fill-gaps"), "second writer").submit({"answer_1": "ambitious"})
    link = launch(2, "--fill-gaps")
    for name in "def":
        judge(link, name, objects_to=[1])
    run("sweep")
    assert (status()["inferences"]["filtered"], Task.objects.filter(stage=1).count()) == (2, 2)


def test_nobody_responds_twice_to_an_inference_that_lacks_two(admin_user):
    for response in Response.objects.filter(inference__question__position=3)[:2]:
        drop_response(response, actor=admin_user, reason="Harmful")
    link = launch(2, "--fill-gaps")
    assert [join(link, name).work_to_the_end(name) for name in "def"] == [1, 1, 0]
    assert [len(export()[0][f"responses_{n}"]) for n in (2, 3)] == [3, 3]


def test_an_inference_kept_after_all_is_exported_in_place_of_its_replacement(admin_user):
    fill_gaps()
    rule_on_inference(
        Inference.objects.get(text="kind and patient"), keep=True, actor=admin_user, reason="Fits"
    )
    [record] = export()
    assert (record["reaction_1"], len(record["responses_1"]), status()["responses"]) == (
        "kind and patient",
        1,
        16,
    )


def test_one_action_in_the_admin_prices_and_opens_both_stages(admin_client):
    url = reverse("admin:study_action", args=[Study.objects.get().pk, "launch"])
    form = dict(Page(url, 200, admin_client.get(url + "?fill_gaps=on").text, {}).one("#action").form_values())
    form |= {"reward": "0.10", "reward_2": "0.20"}
    priced = admin_client.post(url, form)
    assert priced.context["plan"].estimate["total_cents"] == 10 + 20 * (3 + 1)
    admin_client.post(url, form | {"confirm": priced.context["confirmation"]})
    assert list(Batch.objects.filter(fills_gaps=True).order_by("pk").values_list("capacity", flat=True)) == [
        1,
        2,
    ]

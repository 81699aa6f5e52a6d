"""Every list in the admin opens, by each of its filters and sorts, and by a search."""

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.views.main import ORDER_VAR, SEARCH_VAR
from django.contrib.auth.models import Group
from django.urls import reverse

import reflect
from collection.models import Assignment, Study, Visit, Worker
from collection.pay.decisions import grant_bonus
from evaluation.models import Call, Item, Rater
from quality.models import Concern, Flag
from tests.support.studies import answer_one, judge, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def _rows_in_every_list(admin_user):
    link = ready_for_stage_2(2, "--reward", "1")
    for name, objects_to in {"ann": [1], "bob": [], "cy": []}.items():
        judge(link, name, objects_to)
    load(1, name="held")
    answer_one(launch(1, "--hold-for-review", name="held"), "dee")
    run("sweep")
    run("rate", "s", "--yes")
    study, work = Study.objects.get(name="s"), Assignment.objects.filter(worker__platform_id="ann").first()
    grant_bonus(work.visit, 10, actor=admin_user, reason="Thanks", token="t")
    Visit.objects.filter(pk=work.visit_id).update(attention_code=Visit.Attention.UNPAID)
    Flag.objects.create(study=study, assignment=work, kind="fast", reason="It took 1 s.", priority=0.5)
    Concern.objects.create(study=study, worker=work.worker, kind="too_fast", work=[work.pk], priority=1)
    study.jobs.create(kind="label", state="failed", error="No endpoint.")
    system = study.systems.create(name="loaded")
    system.outputs.create(dialogue=work.task.dialogue, number=1, text="Well done.", state="done")
    item = Item.objects.first()
    rater = Rater.objects.create(round=item.round, name="a-model", kind="model")
    Call.objects.create(rater=rater, item=item, prompt="Label this.")
    study.token_uses.create(name="a-model", round=1, model="a-model")
    reflect.roster("good", add=["ann"])
    Group.objects.get_or_create(name="Readers")


def list_of(model):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")


@pytest.mark.long
@pytest.mark.usefixtures("_rows_in_every_list")
def test_every_filter_sort_and_search_of_every_list_opens(admin_client):
    admin_client.raise_request_exception = False
    failures, without_rows = {}, []

    def opened(url):
        response = admin_client.get(url)
        if response.status_code != 200:  # Django answers a lookup that it can't use with a redirect.
            failures[url] = response.status_code
            return None
        return response.context["cl"]

    for model in filter(admin.site.is_registered, apps.get_models()):
        url = list_of(model)
        listed = opened(url)
        choices = {each["query_string"] for spec in listed.filter_specs for each in spec.choices(listed)}
        views = [view for query in sorted(choices | {"?"}) if (view := opened(url + query))]
        fullest = max(views, key=lambda view: view.result_count)
        if not fullest.result_count:
            without_rows.append(model)
        columns = range(len(fullest.list_display))  # Django ignores those that it can't sort by.
        for order in [f"{sign}{column}" for column in columns for sign in ("", "-")]:
            opened(url + fullest.get_query_string({ORDER_VAR: order}))
        for words in ["ann", 'é 1 "%_'] if fullest.search_fields else []:
            opened(url + fullest.get_query_string({SEARCH_VAR: words}))
    assert (failures, without_rows) == ({}, [])


@pytest.mark.usefixtures("_rows_in_every_list")
def test_workers_with_a_concern_are_those_whose_concern_stands(admin_client):
    bob = Worker.objects.get(platform_id="bob")
    bob.concerns.create(study=bob.study, kind="too_fast", work=[], priority=1, state="dismissed")
    listed = admin_client.get(list_of(Worker), {"show": "concerns"}).context["cl"]
    assert [each.platform_id for each in listed.result_list] == ["ann"]

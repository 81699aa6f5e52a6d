"""Rule: an action applies once, to the state that its author saw."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import RequestFactory
from django.urls import URLResolver, get_resolver, reverse

from collection.models import (
    Study,
    Worker,
)
from tests.admin.form_cases import CASES, SETTINGS, World, everything
from tests.support.admin import page_of, press
from tests.support.people import Page, Person, answers, fields_of
from tests.support.studies import answer_one, join, launch, let_holds_run_out, load, run

pytestmark = pytest.mark.django_db(transaction=True)
# tests/access/test_invitations.py sends this page's form twice, and from a stale page.
# tests/rest/test_repeats.py repeats the API's requests.
# tests/conversation/test_pages.py repeats those of a talk.
TESTED_ELSEWHERE = {"api", "join", "seat", "news"}
WORKER_ROUTES = {"arrive", "task", "draft", "return", "take_up", "visit"}
# These change no data of a study's, whatever is posted to them.
HARMLESS = re.compile(
    r"None|index|app_list|autocomplete|jsi18n|view_on_site|login|logout|password_change(_done)?|health"
    r"|.*_history|quality_.*_next|study_(batch_|wording_)?preview|evaluation_rubric_preview|not_you"
)


def routes(patterns):
    for each in patterns:
        yield from routes(each.url_patterns) if isinstance(each, URLResolver) else [each]


def test_every_route_that_takes_a_post_has_a_case(admin_client, admin_user, request):
    world, asker, lacking = World(request), RequestFactory().get("/"), []
    asker.user = admin_user
    for route in routes(get_resolver().url_patterns):
        if route.name in {
            "action",
            "study_action",
            *CASES,
            *WORKER_ROUTES,
            *TESTED_ELSEWHERE,
        } or HARMLESS.fullmatch(str(route.name)):
            continue
        model_admin = getattr(route.callback, "model_admin", None)
        if route.name.endswith("_changelist"):
            actions = [f"{route.name} {action}" for action in model_admin.get_actions(asker)]
            lacking += [name for name in actions if name not in CASES]
            continue
        row = model_admin.model.objects.first() if model_admin else world.study
        args = [row.pk if row else 0, 1, "x"][: len(route.pattern.converters)]
        status = admin_client.post(reverse(f"admin:{route.name}", args=args)).status_code
        is_read_only = row is None and not model_admin.has_change_permission(asker, model_admin.model())
        if status not in {403, 405} and not is_read_only:
            lacking.append(route.name)
    assert lacking == []


@pytest.mark.parametrize("name", CASES)
def test_an_admin_form_acts_once_and_not_from_a_stale_page(name, admin_client, request):
    case, (route, _, chosen) = CASES[name](World(request)), name.partition(" ")
    url = reverse(f"admin:{route}", args=case.args)

    def opened():
        shown = Page(url, 200, admin_client.get(case.page or url).text, {})
        form = fields_of(shown) if case.whole_form else {"as_of": shown.one("[name=as_of]").value}
        return form | case.data | ({"action": chosen} if route.endswith("_changelist") else {})

    def changes(form):
        before = everything()
        files = {key: SimpleUploadedFile(*value) for key, value in form.items() if isinstance(value, tuple)}
        assert admin_client.post(url, form | files).status_code < 500
        return everything() != before

    stale_tab, tab = opened(), opened()
    assert changes(tab)
    assert not changes(tab)
    if case.meanwhile:
        case.meanwhile()
    assert not changes(stale_tab)


@pytest.mark.parametrize("route", sorted(WORKER_ROUTES))
def test_a_workers_form_acts_once_and_not_from_a_stale_page(route):
    load(2)
    link, person = launch(1, "--reward", "0.50"), Person()
    if route == "arrive":
        url, form = f"{link}?worker=ann", {"consent": "on"}
    elif route == "visit":
        person = answer_one(link, "ann")
        url, form = person.page.url, {}
    elif route == "take_up":
        url, form = join(link, "ann").page.url + "again/", answers()
        let_holds_run_out(past_the_grace=True)
        run("sweep")
    else:
        url, form = join(link, "ann").page.url + {"task": ""}.get(route, f"{route}/"), answers() | {"stop": 1}
    before = everything()
    person.request("post", url, form)
    after = everything()
    typed_long_ago = {"changed_at": json.dumps(dict.fromkeys(answers(), 1))}
    for sent in (form | typed_long_ago, form | answers("stale") | typed_long_ago):
        person.request("post", url, sent)
        assert before != after == everything()


def test_a_stale_page_says_what_changed_and_keeps_what_was_typed(admin_client, request):
    url = reverse("admin:collection_worker_change", args=[World(request).work.worker_id])
    stale_tab, tab = (page_of(admin_client.get(url)) for _ in range(2))
    press(admin_client, tab, "Block", reason="Rude")
    shown = press(admin_client, stale_tab, "Exclude", reason="My words")
    assert "Nothing was done, because this changed after you opened it: Blocked by admin" in shown.text
    assert shown.one("#id_reason").value == "My words"
    assert not Worker.objects.filter(excluded=True).exists()


def test_a_form_sent_twice_gets_its_first_answer_and_says_so(page):
    load(1)
    form = {"name": "Copy", "as_of": fields_of(page(SETTINGS))["as_of"]}
    page("copy", form)
    said = page("copy", form).text
    assert "Copy has the settings of s" in said
    assert "nothing was done a second time" in said


def test_an_older_settings_tab_reverts_nothing_and_overwrites_nothing_unasked(page):
    study = load(1)
    older = fields_of(page(SETTINGS))
    page(SETTINGS, fields_of(page(SETTINGS)) | {"consent": "Approved words."})
    assert "Saved: spot check percent." in page(SETTINGS, older | {"spot_check_percent": 9}).text
    refused = page(SETTINGS, older | {"consent": "My words."})
    assert "It is now: Approved words." in refused.text
    assert study.wording("consent").text == "Approved words."
    page(SETTINGS, fields_of(refused))
    assert study.wording("consent").text == "My words."
    assert Study.objects.get().spot_check_percent == 9

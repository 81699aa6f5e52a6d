"""What holds on every page of the admin, for an empty study and for studies with all kinds of work."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe

import reflect
from collection.models import Assignment, Study
from collection.studies.catalog import ensure_study
from conversation.live.last_page import close_seat
from conversation.reports import report_abuse
from quality.models import Concern, Flag
from reflect_site import demo
from tests.browser.crawling import every_page, kind_of
from tests.browser.pages import PHONE, log_in
from tests.support.studies import answer_one, launch, load
from tests.support.talks import load_scenes, open_talks, pair, sit_down, talk_to_the_end, talk_with_model

pytestmark = [pytest.mark.long, pytest.mark.once]
AXE = Axe()
WIDE = {"width": 1280, "height": 800}
# The admin fades its colours from one scheme to the other, and axe would measure them half way.
NO_FADING = "* { transition: none !important; }"
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
UNFOLD += "; document.querySelectorAll('[data-section]').forEach(each => each.hidden = false)"
# A log's pages differ from a full study's only where they show its dialogues and its labels.
PAGES_TO_CHECK = {
    "talks": "/convers|/overview/|/exports?/|/flag/",
    "empty": "^/admin/$|/study/",
    "full": "",
    "log": "/ratings/|/dialogues/|/overview/",
}
OURS = "#content :is(.lines, .messagelist, .detail, .stall, .caution, .next-step)"


def faults_of(page):
    page.add_style_tag(content=NO_FADING)
    page.evaluate(UNFOLD)
    page.evaluate(AXE.axe_script)
    for scheme, window in (("light", WIDE), ("dark", PHONE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(window)
        for violation in page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)"):
            yield f"{scheme}: {violation['id']} at {violation['nodes'][0]['target']}"
        if page.evaluate("document.documentElement.scrollWidth") > window["width"]:
            yield f"{scheme}: it scrolls sideways"
    if found := re.findall(r"`|(?<!\S)--[a-z]+", " ".join(page.locator(OURS).all_inner_texts())):
        yield f"it has a terminal's text: {found}"


def lacks_its_tabs(page):
    is_of_a_study = re.search(r"/study/\d+/(?!.*preview/\w)|study__id__exact=\d", page.url)
    return is_of_a_study and not page.locator(".tabs [aria-current]").count()


def fill_a_study(chat):
    demo.make_finished_study()
    study = Study.objects.get(name=demo.FINISHED_STUDY)
    work = Assignment.objects.filter(task__stage=2).first()
    Flag.objects.create(study=study, assignment=work, kind="fast", reason="It took 1 s.", priority=0.5)
    Concern.objects.create(study=study, worker=work.worker, kind="too_fast", work=[work.pk], priority=1)
    reflect.study(study.name).generate(model="my_model", style="plain", price="3/15", limit=2, yes=True)
    chat.decide = lambda body: (
        json.dumps(dict.fromkeys(["sensible", "specific", "interesting"], "yes")),
        "stop",
    )
    reflect.study(study.name).label("ssi", model="judge", limit=2, yes=True)
    reflect.study(study.name).owed()
    reflect.roster("good", add=["ann"])
    load(2)
    answer_one(launch(1, "--hold-for-review"), "ann")


def hold_talks(chat):
    """Leaves a finished talk, a reported one, one with a model, and someone waiting."""
    batch = open_talks(study := load_scenes(4))
    talk_to_the_end(seats := pair(batch))
    close_seat(seats[0], {"enjoyed": "4"})
    report_abuse(pair(batch, "cy", "di")[0], "Rude")
    sit_down(batch, "ed")
    talk_with_model(open_talks(study, "--style", "reflect", partner="big"), "flo")


@pytest.mark.parametrize("study", PAGES_TO_CHECK)
@pytest.mark.usefixtures("admin_user")
def test_every_page_is_accessible_in_both_colour_schemes_and_fits_a_phone(browser, live_server, chat, study):
    makers = {
        "empty": lambda: ensure_study("s"),
        "full": lambda: fill_a_study(chat),
        "log": demo.make_log_study,
        "talks": lambda: hold_talks(chat),
    }
    makers[study]()
    page = browser.new_page()
    page.goto(f"{live_server.url}/admin/")
    faults = {"login": list(faults_of(page))}
    log_in(page, live_server.url, "password")

    def kind(url):
        return re.sub(r"\d+", "N", kind_of(url))

    for name in every_page(page, f"{live_server.url}/admin/", kind=kind):
        assert not lacks_its_tabs(page), name
        route = name.partition("?")[0]
        if route not in faults and re.search(PAGES_TO_CHECK[study], route):
            faults[route] = list(faults_of(page))
    assert len(faults) > 5
    found = [f"{name} {fault}" for name, own in faults.items() for fault in own]
    assert not found, "\n".join(found)

import os
import shutil
from pathlib import Path

import pytest
from django.urls import reverse
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from collection.models import Study
from tests.standins.chat import Chat
from tests.standins.mturk import MTurk
from tests.standins.prolific import Prolific
from tests.support.people import Page
from tests.support.site import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)  # Tests share the cores.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("REFLECT_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture
def real_data():
    if not os.environ.get("REFLECT_TEST_DATA"):
        pytest.skip("REFLECT_TEST_DATA does not name the folder with the published data sets")
    return Path(os.environ["REFLECT_TEST_DATA"]).resolve()


@pytest.fixture
def empty_site(tmp_path):
    with Site(tmp_path, os.environ.get("DATABASE_URL")) as site:
        yield site


@pytest.fixture(scope="session")
def readied_site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("readied"), os.environ.get("DATABASE_URL")) as site:
        site.run("sweep")
        yield site


@pytest.fixture
def site(empty_site, readied_site):
    empty_site.copy_tables_of(readied_site)
    return empty_site


@pytest.fixture
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-quic", "--test-third-party-cookie-phaseout"],
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def mturk(settings):
    with MTurk() as platform:
        settings.MTURK_ENDPOINT = platform.url
        yield platform


@pytest.fixture
def prolific(settings):
    with Prolific() as platform:
        settings.PROLIFIC_URL, settings.PROLIFIC_TOKEN = platform.url, platform.token
        yield platform


@pytest.fixture
def page(admin_client):
    """Opens one of the first study's admin pages, or posts to it."""

    def page(name, data=None, *args):
        pk = Study.objects.earliest("pk").pk
        url = reverse(
            f"admin:{name}" if name.startswith("collection_") else f"admin:study_{name}", args=[pk, *args]
        )
        response = admin_client.post(url, data, follow=True) if data else admin_client.get(url)
        assert response.status_code == 200
        return Page(url, 200, response.text, response.headers)

    return page


@pytest.fixture
def chat(settings):
    with Chat() as chat:
        settings.LLM_URL, settings.LLM_KEY = chat.url, chat.key
        yield chat

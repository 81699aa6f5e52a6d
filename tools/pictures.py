"""Retakes the manual's pictures from a fresh demo: python -m tools.pictures"""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, ViewportSize, sync_playwright

from tests.support.site import ROOT, Site

FOLDER = ROOT / "docs/images"
WINDOW: ViewportSize = {"width": 1280, "height": 800}


def take(page: Page, name: str) -> None:
    page.wait_for_load_state("networkidle")
    page.mouse.move(0, 0)
    page.screenshot(path=FOLDER / f"{name}.png")


def follow(page: Page, link: str) -> None:
    page.get_by_role("link", name=link).first.click()


def open_tab(page: Page, name: str) -> None:
    page.locator(".tabs").get_by_role("link", name=name).click()


def worker_picture(page: Page, link: str) -> None:
    page.goto(link)
    page.get_by_label("I agree to take part").check()
    page.get_by_role("button", name="Start the first task").click()
    page.check("[name=plausible_1][value=yes]")
    take(page, "stage-2")


def researcher_pictures(page: Page, url: str, password: str) -> None:
    page.goto(f"{url}/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    follow(page, "demo-finished")
    dashboard = page.url
    follow(page, "Disputed inferences")
    take(page, "review")
    open_tab(page, "Workers")
    follow(page, "scripted-responder-1")
    take(page, "worker")
    page.goto(dashboard)
    open_tab(page, "Ratings")
    follow(page, "Round 1")
    take(page, "round")

    page.goto(f"{url}/admin/")
    page.get_by_role("link", name="demo (simulated)", exact=True).click()
    take(page, "dashboard")
    open_tab(page, "Dialogues")
    take(page, "dialogues")

    page.goto(f"{url}/admin/")
    page.get_by_role("link", name="pilot", exact=True).click()
    open_tab(page, "Settings")
    follow(page, "Stage 1 instructions")
    take(page, "settings")
    open_tab(page, "Launch")
    page.fill("[name=reward]", "0.60")
    page.fill("[name=reward_2]", "0.85")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Launch for up to").wait_for()
    take(page, "launch")


def main() -> None:
    with TemporaryDirectory() as folder, Site(Path(folder), None) as site, sync_playwright() as playwright:
        printed = site.serve("demo")
        site.run("load", "pilot", ROOT / "fixtures/dialogues.jsonl")
        site.run("sweep")
        [password], links = re.findall(r"Password: (\w+)", printed), re.findall(r"Try .*: (http\S+)", printed)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        researcher_pictures(browser.new_page(viewport=WINDOW), site.url, password)
        worker_picture(browser.new_page(viewport=WINDOW), links[1])


if __name__ == "__main__":
    main()

"""A worker who reads pages and fills in their forms, with no cookies and no JavaScript."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urljoin, urlsplit

import httpx
from bs4 import BeautifulSoup
from django.test import Client

INFERENCES = ["kind and patient", "They had a long week.", "They will go out.", "sad", "proud"]


def answers(tag=""):
    return {f"answer_{n}": f"{text} {tag}".strip() for n, text in enumerate(INFERENCES, start=1)}


def responses(tag="", *, objects_to=()):
    form = {}
    for n in range(1, 6):
        form[f"plausible_{n}"] = "no" if n in objects_to else "yes"
        form[f"response_{n}"] = f"Tell me more about part {n} {tag}".strip()
        if n in objects_to:
            form[f"reaction_{n}"] = f"Something else {n} {tag}".strip()
    return form


@dataclass
class Page:
    url: str
    status: int
    html: str
    headers: dict

    @cached_property
    def soup(self):
        return BeautifulSoup(self.html, "html.parser")

    @property
    def text(self):
        return re.sub(r"\s+", " ", self.soup.get_text())

    @property
    def stage(self):
        """1 or 2 on a task page, otherwise None."""
        return 1 if 'name="answer_1"' in self.html else 2 if 'name="response_1"' in self.html else None

    @property
    def turns(self):
        return [turn.get_text() for turn in self.soup.select(".turn p")]

    def value(self, name):
        return self.soup.find("textarea", {"name": name}).get_text().removeprefix("\n")

    def error(self, name):
        found = self.soup.find(id=f"id_{name}_error")
        return found.get_text() if found else None


def in_process(method, url, data):
    parts = urlsplit(url)
    client = Client(enforce_csrf_checks=True)
    response = getattr(client, method)(f"{parts.path}?{parts.query}", data)
    assert not response.cookies
    return response.status_code, response.content.decode(), response.headers


def over_http():
    client = httpx.Client(timeout=120, trust_env=False, verify=False)

    def send(method, url, data):
        response = client.request(method, url, data=data, headers={"Connection": "close"})
        assert not response.cookies
        return response.status_code, response.text, response.headers

    return send


class Person:
    def __init__(self, send=in_process):
        self.send = send
        self.page = None

    def request(self, method, url, data=None):
        status, html, headers = self.send(method, url, data)
        assert status < 500, f"{status} from {url}"
        if status == 302:
            return self.open(urljoin(url, headers["Location"]))
        self.page = Page(url, status, html, headers)
        return self.page

    def open(self, url):
        return self.request("get", url)

    def reload(self):
        return self.open(self.page.url)

    def press(self, label, data=None):
        button = self.page.soup.find("button", string=re.compile(label))
        assert button, f"no button “{label}” in: {self.page.text}"
        form = button.find_parent("form")
        fields = {each["name"]: each["value"] for each in form.select("input[type=hidden]")}
        fields |= {button["name"]: button["value"]} if button.get("name") else {}
        action = urljoin(self.page.url, button.get("formaction") or form["action"])
        return self.request("post", action, fields | (data or {}))

    def consent(self):
        return self.press("Start the first task", {"consent": "on"})

    def submit(self, data):
        return self.press("Submit and (continue|finish)", data)

    def submit_and_stop(self, data):
        return self.press("Submit and take a break", data)

    def join(self, link, worker_id):
        self.open(f"{link}?worker={worker_id}")
        if 'name="consent"' in self.page.html:
            self.consent()
        return self

    def work_to_the_end(self, tag=""):
        done = 0
        while self.page.stage:
            before = self.page.url
            self.submit(answers(tag) if self.page.stage == 1 else responses(tag))
            assert self.page.url != before, self.page.text
            done += 1
        return done

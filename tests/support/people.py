"""A worker who reads pages and fills in their forms, with no cookies and no JavaScript."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urljoin, urlsplit

import httpx
import lxml.html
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
    def tree(self):
        return lxml.html.fromstring(self.html)

    def one(self, selector):
        return next(iter(self.tree.cssselect(selector)), None)

    def link(self, label):
        return urljoin(self.url, self.tree.xpath("//a[contains(., $label)]/@href", label=label)[0])

    @property
    def text(self):
        return re.sub(r"\s+", " ", self.tree.text_content())

    @property
    def stage(self):
        """1 or 2 on a task page, otherwise None."""
        return 1 if 'name="answer_' in self.html else 2 if 'name="response_' in self.html else None

    @property
    def turns(self):
        return [turn.text_content() for turn in self.tree.cssselect(".turn p")]

    def value(self, name):
        return self.one(f"[name={name}]").text_content().removeprefix("\n")

    def error(self, name):
        found = self.one(f"#id_{name}_error")
        return None if found is None else found.text_content()


def in_process(method, url, data):
    parts = urlsplit(url)
    client = Client(enforce_csrf_checks=True)
    response = getattr(client, method)(f"{parts.path}?{parts.query}", data)
    assert all(name.startswith("guest_") for name in response.cookies)
    return response.status_code, response.content.decode(), response.headers


def over_http():
    client = httpx.Client(timeout=120, trust_env=False, verify=False)

    def send(method, url, data):
        response = client.request(method, url, data=data, headers={"Connection": "close"})
        assert all(name.startswith("guest_") for name in response.cookies)
        client.cookies.clear()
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
        buttons = [each for each in self.page.tree.iter("button") if re.search(label, each.text_content())]
        assert buttons, f"no button “{label}” in: {self.page.text}"
        button, form = buttons[0], next(buttons[0].iterancestors("form"))
        fields = {each.name: each.value or "" for each in form.iter("input") if each.type == "hidden"}
        fields |= {button.get("name"): button.get("value")} if button.get("name") else {}
        action = urljoin(self.page.url, button.get("formaction") or form.action)
        return self.request("post", action, fields | (data or {}))

    def consent(self):
        return self.press("Start the (first )?task", {"consent": "on"})

    def submit(self, data):
        return self.press("Submit and (continue|finish)", data)

    def submit_and_stop(self, data):
        return self.press("Submit and take a break", data)

    def join(self, link, worker_id):
        return self.arrive(f"{link}?worker={worker_id}")

    def arrive(self, url):
        self.open(url)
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


def fields_of(shown):
    return dict(shown.one("#content form").form_values())

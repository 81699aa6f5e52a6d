"""Prolific's REST API, through httpx. It knows nothing of our models."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

import httpx

from collection.channels.errors import (
    AccountProblem,
    NoFunds,
    NotReceived,
    Refused,
    Unavailable,
    Unreadable,
    with_quick_retries,
)
from collection.channels.prolific.replies import Page
from collection.channels.replies import Shape, read, read_each
from collection.lib.retries import seconds_asked_for
from collection.lib.text import storable


@lru_cache
def connection_pool() -> httpx.Client:
    return httpx.Client()


class ProlificClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/") + "/"
        self.token = token

    def get(self, shape: type[Shape], path: str, **query: Any) -> Shape:
        return read(shape, self.send("GET", path, params=query or None), reply_to(path))

    def ask(self, shape: type[Shape], path: str, body: Any, *, repeatable: bool) -> Shape:
        """Posts, and reads the answer."""
        return read(shape, self.post(path, body, repeatable=repeatable), reply_to(path))

    def post(self, path: str, body: Any = None, *, repeatable: bool) -> Any:
        return self.send("POST", path, json=body, repeatable=repeatable)

    def send(self, method: str, path: str, *, repeatable: bool = True, **options: Any) -> Any:
        return with_quick_retries(lambda: self.send_once(method, path, **options), repeatable=repeatable)

    def each(self, shape: type[Shape], path: str, **query: Any) -> Iterator[Shape]:
        """Yields a list's readable items, and then raises `Unreadable` if there were others."""
        return read_each(shape, self.items(path, **query), f"An item in {reply_to(path)}")

    def items(self, path: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self.get(Page, path, **query)
            yield from page.results
            if not (href := page.links and page.links.next and page.links.next.href):
                return
            # Only its query is taken, so the token never goes to an address that a reply names.
            following = query | dict(parse_qsl(href.partition("?")[2]))
            if following == query:
                raise Unreadable(f"{reply_to(path)} can't be read (it names no further page).")
            query = following

    def send_once(self, method: str, path: str, *, timeout: float = 30, **options: Any) -> Any:
        if not (self.token.isascii() and self.token.isprintable() and self.token):
            raise AccountProblem("Set REFLECT_PROLIFIC_TOKEN to an API token from your Prolific account.")
        headers = {"Authorization": f"Token {self.token}"}
        try:
            reply = connection_pool().request(
                method, self.url + path, headers=headers, timeout=timeout, **options
            )
        except (httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise AccountProblem(f"REFLECT_PROLIFIC_URL is not an address: {error}") from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotReceived(f"Prolific can't be reached: {error}.") from error
        except httpx.HTTPError as error:
            raise Unavailable(f"Prolific's reply was lost ({type(error).__name__}).") from error
        if not reply.is_success:
            raise translated(reply)
        try:
            return reply.json() if reply.content else None
        except ValueError as error:
            raise Unreadable(f"{reply_to(path)} can't be read (it is not JSON).") from error


def reply_to(path: str) -> str:
    return f"Prolific's reply to {path}"


def translated(reply: httpx.Response) -> Exception:
    status = reply.status_code
    message = f"Prolific says ({status}): {explanation(reply)}"
    if status == 429 or status >= 500:
        return (NotReceived if status == 429 else Unavailable)(message, seconds_asked_for(reply.headers))
    if status == 402 or any(word in message.lower() for word in ("funds", "balance")):
        return NoFunds(message)
    if status == 401:
        return AccountProblem(message)
    return Refused(message, str(status))


def explanation(reply: httpx.Response) -> str:
    try:
        body = reply.json()
    except ValueError:
        return reply.reason_phrase
    error = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(error, dict):
        error = [error[key] for key in ("title", "message", "detail") if error.get(key)]
    return storable(flattened(error)[:500])


def flattened(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {flattened(value)}" for name, value in detail.items())
    return " ".join(map(flattened, detail)) if isinstance(detail, list) else str(detail)

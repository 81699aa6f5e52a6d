"""An OpenAI-compatible chat endpoint. It knows nothing of our models."""

from dataclasses import dataclass
from typing import Any

import httpx
from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
)

from collection.lib.errors import ReflectError
from collection.lib.retries import TryAgain, backoff, seconds_asked_for
from collection.lib.text import UNSTORABLE

ATTEMPTS = 7
LONGEST_WAIT = 60
NO_COMPLETION = {429, 500, 502, 503}  # A gateway's time-out may come after the model has run.


class Busy(TryAgain):
    """The endpoint gave no completion, so asking again costs nothing."""


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool


class Endpoint:
    def __init__(self, base_url: str, key: str) -> None:
        if not base_url.startswith(("http://", "https://")):
            raise ReflectError(
                "Set OPENAI_BASE_URL to the endpoint, such as http://localhost:8080/v1. Nothing was sent."
            )
        if not (key.isascii() and key.isprintable()):
            raise ReflectError("OPENAI_API_KEY holds characters that no key has.")
        self.url, self.key = f"{base_url.rstrip('/')}/chat/completions", key
        self.http = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=300)

    def complete(self, prompt: str, settings: dict[str, Any]) -> Reply:
        wait = backoff(first_wait=0.5, longest_wait=LONGEST_WAIT)
        retrying = Retrying(
            retry=retry_if_exception_type(Busy), wait=wait, stop=stop_after_attempt(ATTEMPTS), reraise=True
        )
        return retrying(self.ask, {**settings, "messages": [{"role": "user", "content": prompt}]})

    def ask(self, body: dict[str, Any]) -> Reply:
        try:
            response = self.http.post(self.url, json=body)
        except httpx.ConnectError as error:
            raise ReflectError(f"The endpoint can't be reached: {error}.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # It may have been charged, so it isn't sent again unasked.
            raise ReflectError(f"The endpoint's reply was lost ({type(error).__name__}).") from error
        if not response.is_success:
            said = response.text.replace(self.key, "…") if self.key else response.text
            message = f"The endpoint says ({response.status_code}): {said[:300]}"
            if response.status_code in NO_COMPLETION:
                raise Busy(message, seconds_asked_for(response.headers))
            raise ReflectError(message)
        try:
            choice = response.json()["choices"][0]
            return Reply(
                UNSTORABLE.sub("", choice["message"].get("content") or ""),
                choice.get("finish_reason") in {"length", "content_filter"},
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ReflectError(
                "The endpoint's reply is not a chat completion. Does its URL end in /v1?"
            ) from error

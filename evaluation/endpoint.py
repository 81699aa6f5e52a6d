"""An OpenAI-compatible chat endpoint. It knows nothing of our models."""

from dataclasses import dataclass
from typing import Any

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from collection.errors import ReflectError
from collection.text import UNSTORABLE

ATTEMPTS = 7
LONGEST_WAIT = 60
NO_COMPLETION = {429, 500, 502, 503}  # A gateway's time-out may come after the model has run.


class Busy(ReflectError):
    """The endpoint gave no completion, so asking again costs nothing."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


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
        def wait(state: RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
            return min(LONGEST_WAIT, max(asked, wait_random_exponential(multiplier=0.5)(state)))

        retrying = Retrying(
            retry=retry_if_exception_type(Busy), wait=wait, stop=stop_after_attempt(ATTEMPTS), reraise=True
        )
        return retrying(self.ask, {**settings, "messages": [{"role": "user", "content": prompt}]})

    def ask(self, body: dict[str, Any]) -> Reply:
        try:
            response = self.http.post(self.url, json=body)
        except httpx.ConnectError as error:
            raise ReflectError(f"The endpoint can't be reached: {error}.") from error
        except (
            httpx.HTTPError,
            httpx.InvalidURL,
        ) as error:  # It may have been charged, so it isn't sent again unasked.
            raise ReflectError(f"The endpoint's reply was lost ({type(error).__name__}).") from error
        if not response.is_success:
            said = response.text.replace(self.key, "…") if self.key else response.text
            message, wait = (
                f"The endpoint says ({response.status_code}): {said[:300]}",
                response.headers.get("Retry-After", ""),
            )
            if response.status_code in NO_COMPLETION:
                raise Busy(message, int(wait) if wait.isdecimal() else 0)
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

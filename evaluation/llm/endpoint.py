"""An OpenAI-compatible chat endpoint."""

import re
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from queue import SimpleQueue
from threading import Event
from typing import Any

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from collection.lib.errors import ReflectError
from collection.lib.retries import TryAgain, backoff, seconds_asked_for
from collection.lib.text import UNSTORABLE
from evaluation.llm.base import Answered, Messages, Model, Progress, Reply, Request, Store

ATTEMPTS = 7
TRIES_FOR_A_USABLE_ANSWER = 3
LONGEST_WAIT = 60
# Calls wait in a queue, so that no thread is idle while replies are stored and prompts are made.
CALLS_PER_THREAD = 2
# A run that gives up does so on its first replies, and by then has paid for no call from the queue.
REPLIES_BEFORE_QUEUEING = 50
NO_COMPLETION = {429, 500, 502, 503}  # A gateway's time-out may come after the model has run.
UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown|not permitted|not allowed|unavailable", re.I
)
REFUSAL = re.compile(
    r"content_filter|content_policy|content management policy|invalid_prompt|context.(length|size)", re.I
)
REMINDER = "\n\nAnswer with that JSON object alone, with every key, and only the values that are listed."


class Busy(TryAgain):
    """The endpoint gave no completion, so asking again costs nothing."""


class CallFailed(ReflectError):
    """A call failed for its prompt's sake, so another prompt may fare better."""


class Endpoint(Model):
    def __init__(self, base_url: str, key: str, *, at_once: int = 4, goes_on: bool = False) -> None:
        """Opens a client. With `goes_on`, a `CallFailed` becomes a reply, and doesn't stop the run."""
        if not base_url.startswith(("http://", "https://")):
            raise ReflectError(
                "Set OPENAI_BASE_URL to the endpoint, such as http://localhost:8080/v1. Nothing was sent."
            )
        if not (key.isascii() and key.isprintable()):
            raise ReflectError("OPENAI_API_KEY holds characters that no key has.")
        self.url, self.key = f"{base_url.rstrip('/')}/chat/completions", key
        self.at_once, self.goes_on, self.notices = at_once, goes_on, []
        # Each parameter that the endpoint refuses, and its stand-in or "".
        self.replaced: dict[str, str] = {}
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=300,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def complete_all(
        self, requests: Iterable[Request], settings: dict[str, Any], *, store: Store, after: Progress
    ) -> None:
        waiting, ended, ending = iter(requests), SimpleQueue[Future[Reply | None]](), Event()
        calls: dict[Future[Reply | None], Request] = {}

        def answer_unless_ending(request: Request) -> Reply | None:
            try:
                return None if ending.is_set() else self.answer(request, settings)
            except Exception:
                ending.set()
                raise

        def replies_to(some: Iterable[Future[Reply | None]]) -> Answered:
            return [(calls[call], reply) for call in some if (reply := call.result())]

        with ThreadPoolExecutor(self.at_once) as pool:
            replies = 0
            try:
                while True:
                    room = self.at_once * (1 if replies < REPLIES_BEFORE_QUEUEING else CALLS_PER_THREAD)
                    for request in islice(waiting, room - len(calls)):
                        calls[call := pool.submit(answer_unless_ending, request)] = request
                        call.add_done_callback(ended.put)
                    if not calls:
                        return
                    done = [ended.get(), *(ended.get() for _ in range(ended.qsize()))]
                    store(replies_to(done))
                    for call in done:
                        del calls[call]
                    replies += len(done)
                    after(len(done))
            finally:  # After an error or Ctrl-C, the calls under way are paid for all the same.
                ending.set()
                store(replies_to(call for call in calls if call.exception() is None))

    def answer(self, request: Request, settings: dict[str, Any]) -> Reply:
        settings, messages = settings | schema_of(request.choices), request.messages
        try:
            for _ in range(TRIES_FOR_A_USABLE_ANSWER):
                reply = self.complete(messages, settings)
                if reply.refused or reply.cut_off or not request.is_usable or request.is_usable(reply):
                    break
                *earlier, last = request.messages
                messages = [*earlier, last | {"content": last["content"] + REMINDER}]
        except (CallFailed, Busy) as error:
            if self.goes_on and error.code != "throttled":
                return Reply("", cut_off=False, failure=str(error))
            raise
        return reply

    def complete(self, messages: Messages, settings: dict[str, Any]) -> Reply:
        wait = backoff(first_wait=0.5, longest_wait=LONGEST_WAIT)
        retrying = Retrying(
            retry=retry_if_exception_type(Busy), wait=wait, stop=stop_after_attempt(ATTEMPTS), reraise=True
        )
        return retrying(self.ask, {**settings, "messages": messages})

    def ask(self, body: dict[str, Any]) -> Reply:
        while True:
            sent = self.as_supported(body)
            response = self.post(sent)
            if response.is_success:
                return reply_in(response)
            said = response.text.replace(self.key, "…") if self.key else response.text
            if response.status_code in {400, 422} and self.give_up_parameter(sent, said):
                continue
            if response.status_code == 400 and REFUSAL.search(said):
                return Reply(UNSTORABLE.sub("", said[:1000]), cut_off=False, refused=True)
            raise error_for(response, said)

    def post(self, body: dict[str, Any]) -> httpx.Response:
        try:
            return self.http.post(self.url, json=body)
        except httpx.ConnectError as error:
            raise ReflectError(f"The endpoint can't be reached: {error}.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The call may have been charged, so it isn't sent again unasked.
            raise ReflectError(f"The endpoint's reply was lost ({type(error).__name__}).") from error

    def as_supported(self, body: dict[str, Any]) -> dict[str, Any]:
        renamed = {self.replaced.get(name, name): value for name, value in body.items()}
        return {name: value for name, value in renamed.items() if name}

    def give_up_parameter(self, sent: dict[str, Any], said: str) -> bool:
        """Returns whether the endpoint named a parameter as unsupported. Later calls do without it."""
        places = {
            name: found.start() for name in sent if (found := re.search(rf"\b{re.escape(name)}\b", said))
        }
        named = [name for name in sorted(places, key=places.__getitem__) if name not in {"model", "messages"}]
        if not (named and UNSUPPORTED.search(said)) or named[0] in self.replaced.values():
            return False
        name = named[0]
        stand_in = "max_completion_tokens" if name == "max_tokens" and "max_completion_tokens" in said else ""
        fate = f"sent as `{stand_in}`" if stand_in else "left out"
        notice = f"The endpoint doesn't take `{name}`, so it is {fate}."
        self.replaced[name] = stand_in
        if notice not in self.notices:
            self.notices.append(notice)
        return True


def schema_of(choices: dict[str, list[Any]] | None) -> dict[str, Any]:
    if not choices:
        return {}
    properties = {
        key: {"type": "integer" if isinstance(values[0], int) else "string", "enum": values}
        for key, values in choices.items()
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(choices),
        "additionalProperties": False,
    }
    named = {"name": "labels", "strict": True, "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": named}}


def error_for(response: httpx.Response, said: str) -> ReflectError:
    status, message = response.status_code, f"The endpoint says ({response.status_code}): {said[:300]}"
    if "insufficient_quota" in said:
        return ReflectError(f"The account's quota is used up. {message}")
    if status in NO_COMPLETION:
        busy = Busy(message, seconds_asked_for(response.headers))
        busy.code = "throttled" if status == 429 else ""
        return busy
    return CallFailed(message) if status in {400, 422, 504} else ReflectError(message)


def reply_in(response: httpx.Response) -> Reply:
    try:
        choice = response.json()["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        text = UNSTORABLE.sub("", message.get("content") or message.get("refusal") or "")
        return Reply(text, ending == "length", ending == "content_filter" or bool(message.get("refusal")))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ReflectError(
            "The endpoint's reply is not a chat completion. Does its URL end in /v1?"
        ) from error

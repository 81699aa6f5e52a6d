"""An OpenAI-compatible chat endpoint: what is sent, and what follows from each kind of answer."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import httpx

from collection.lib.errors import ReflectError
from evaluation.llm.answer_forms import Choices, schema_for
from evaluation.llm.base import UNMETERED, Body, Meter, Model, Progress, Reply, Request, Store, Usage
from evaluation.llm.calls import Attempt, Calls
from evaluation.llm.cut_prompts import CutPrompts, padded
from evaluation.llm.responses import Result, failed, result_of

ATTEMPTS = 7
PAID_ATTEMPTS = 3  # Of a request's calls, this many may be ones that are charged for.
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 60
USUAL_SECONDS, SECONDS_TO_CONNECT = 600, 20
UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown|not permitted|not allowed|unavailable|deprecated"
    r"|only \S+ is allowed|may only be set",
    re.I,
)
REMINDER = "\n\nAnswer with that JSON object alone, with every key, and only the values that are listed."


def check_endpoint(base_url: str, key: str) -> None:
    if not base_url.startswith(("http://", "https://")):
        raise ReflectError(
            "Set OPENAI_BASE_URL to the endpoint, such as http://localhost:8080/v1. Nothing was sent."
        )
    if not (key.isascii() and key.isprintable()):
        raise ReflectError("OPENAI_API_KEY holds characters that no key has.")


class Endpoint(Model):
    def __init__(self, base_url: str, key: str, *, at_once: int = 4, seconds: float = USUAL_SECONDS) -> None:
        """Opens a client, which waits up to `seconds` for a reply, or for a busy endpoint."""
        check_endpoint(base_url, key)
        if not 0 < seconds <= 24 * 60 * 60:
            raise ReflectError("REFLECT_ENDPOINT_SECONDS must be more than 0, and at most a day.")
        self.url, self.key = f"{base_url.rstrip('/')}/chat/completions", key
        self.at_once, self.seconds, self.notices = at_once, seconds, []
        # Each parameter that the endpoint refuses, and its stand-in or "".
        self.replaced: dict[str, str] = {}
        self.cut_prompts = CutPrompts()
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(seconds, connect=SECONDS_TO_CONNECT),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def complete_all(
        self,
        requests: Iterable[Request],
        settings: dict[str, Any],
        *,
        store: Store,
        after: Progress,
        meter: Meter = UNMETERED,
    ) -> None:
        attempts = (
            Attempt(each, self.as_supported(settings | schema_of(each.choices) | {"messages": each.messages}))
            for each in requests
        )
        Calls(self.send, self.follow, meter, store, self.at_once).run(attempts, after)

    def send(self, body: Body) -> Result:
        try:
            return result_of(self.http.post(self.url, json=body), self.key)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            return Result(failed(f"The endpoint can't be reached: {error}."), Usage(), ends_the_run=True)
        except httpx.TimeoutException:
            why = f"No reply came in {self.seconds:,g} seconds. To wait longer, set REFLECT_ENDPOINT_SECONDS."
        except httpx.HTTPError as error:
            why = f"The endpoint's reply was lost ({type(error).__name__})."
        # The call may have been charged, so it isn't sent again unasked.
        return Result(failed(why), ends_the_run=True, may_be_the_prompt=True)

    def follow(self, attempt: Attempt, result: Result) -> Attempt | Reply:
        """The request's next call, or else its reply. Raises if no other request would fare better."""
        request, reply = attempt.request, result.reply
        if result.ends_the_run:
            raise ReflectError(reply.failure)
        if result.status in {400, 422} and self.give_up_parameter(attempt.body, result.said):
            return replace(attempt, body=self.as_supported(attempt.body), wait=0)
        attempt = replace(attempt, wait=0, paid_for=attempt.paid_for + (result.used != Usage()))
        if reply.failure:
            return self.after_an_error(attempt, result)
        if doubted := attempt.in_doubt:
            attempt, reply = replace(attempt, in_doubt=None, paid_for=attempt.paid_for - 1), doubted.reply
            needs_a_check = not self.cut_prompts.is_whole(request, doubted.tokens_read, result.tokens_read)
        else:
            self.cut_prompts.learn(request, result.tokens_read)
            needs_a_check = not reply.refused and self.cut_prompts.is_in_doubt(request, result.tokens_read)
        if needs_a_check:
            body = attempt.body | {"messages": padded(attempt.body["messages"])}
            return replace(attempt, body=body, in_doubt=replace(result, reply=reply))
        is_final = reply.refused or reply.cut_off or not request.is_usable or request.is_usable(reply)
        if is_final or attempt.paid_for >= PAID_ATTEMPTS:
            return reply
        *earlier, last = request.messages
        messages = [*earlier, last | {"content": last["content"] + REMINDER}]
        return replace(attempt, body=attempt.body | {"messages": messages})

    def after_an_error(self, attempt: Attempt, result: Result) -> Attempt | Reply:
        if not result.may_pass:
            return result.reply
        if result.retry_after > self.seconds:
            raise ReflectError(
                f"Stopped, because the endpoint asks to be left for {result.retry_after:,.0f} seconds. "
                f"{result.reply.failure}",
                code="throttled",
            )
        if attempt.errors + 1 < ATTEMPTS and attempt.paid_for < PAID_ATTEMPTS:
            backoff = random.uniform(0, min(LONGEST_BACKOFF, FIRST_BACKOFF * 2**attempt.errors))
            return replace(attempt, errors=attempt.errors + 1, wait=max(result.retry_after, backoff))
        if result.status == 429:
            raise ReflectError(result.reply.failure, code="throttled")
        return result.reply

    def left_out(self, settings: dict[str, Any]) -> list[str]:
        return [name for name in settings if self.replaced.get(name) == ""]

    def as_supported(self, body: Body) -> Body:
        renamed = {self.replaced.get(name, name): value for name, value in body.items()}
        return {name: value for name, value in renamed.items() if name}

    def give_up_parameter(self, sent: Body, said: str) -> bool:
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


def schema_of(choices: Choices | None) -> dict[str, Any]:
    if not choices:
        return {}
    properties = {key: schema_for(allowed) for key, allowed in choices.items()}
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(choices),
        "additionalProperties": False,
    }
    named = {"name": "labels", "strict": True, "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": named}}

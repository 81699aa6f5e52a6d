"""MTurk's requester API, through boto3. It knows nothing of our models."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import escape

from collection.channels.errors import (
    AccountProblem,
    NoFunds,
    NotReceived,
    Refused,
    Unavailable,
    Unreadable,
    with_quick_retries,
)
from collection.channels.replies import Shape, read, read_each

NAMESPACE = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd"


def external_question(url: str) -> str:
    return (
        f'<ExternalQuestion xmlns="{NAMESPACE}">'
        f"<ExternalURL>{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
    )


@lru_cache
def boto_client(endpoint: str) -> Any:
    import boto3  # Web processes have no use for its memory.
    from botocore.config import Config

    # Its own retries are off: it would resend calls that must not be repeated.
    config = Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=30)
    client = boto3.Session().client(
        "mturk", region_name="us-east-1", endpoint_url=endpoint or None, config=config
    )
    client.meta.events.register("after-call", require_json)
    return client


def require_json(http_response: Any, **event: Any) -> None:
    """boto3 would take any other page, such as a proxy's, for an empty success."""
    if http_response.status_code < 300 and http_response.content:
        json.loads(http_response.content)


def reply_to(operation: str) -> str:
    return f"MTurk's reply to {operation}"


class MTurkClient:
    def __init__(self, endpoint: str) -> None:
        self.endpoint = endpoint

    def call(self, operation: str, *, repeatable: bool = True, **parameters: Any) -> Any:
        return with_quick_retries(lambda: self.call_once(operation, parameters), repeatable=repeatable)

    def ask(self, shape: type[Shape], operation: str, *, repeatable: bool = True, **parameters: Any) -> Shape:
        return read(shape, self.call(operation, repeatable=repeatable, **parameters), reply_to(operation))

    def each(self, shape: type[Shape], operation: str, key: str, **parameters: Any) -> Iterator[Shape]:
        """Yields a list's readable items, and then raises `Unreadable` if there were others."""
        return read_each(shape, self.items(operation, key, **parameters), f"An item in {reply_to(operation)}")

    def items(self, operation: str, key: str, **parameters: Any) -> Iterator[Any]:
        while True:
            reply = self.call(operation, MaxResults=100, **parameters)
            if key not in reply and reply.get("NumResults") != 0:
                raise Unreadable(f"{reply_to(operation)} can't be read (it has no {key}).")
            yield from reply.get(key, [])
            if not reply.get("NextToken"):
                return
            parameters["NextToken"] = reply["NextToken"]

    def call_once(self, operation: str, parameters: dict[str, Any]) -> Any:
        from botocore import exceptions

        try:
            send = getattr(boto_client(self.endpoint), operation)
            try:
                return send(**parameters)
            except (ValueError, TypeError, AttributeError, RuntimeError, ArithmeticError) as error:
                # boto3 has no error of its own for a reply that it can't parse.
                raise Unreadable(f"{reply_to(operation)} can't be read (it has another shape).") from error
        except exceptions.ClientError as error:
            raise translated(error.response) from error
        except exceptions.ConnectionError as error:
            raise NotReceived(f"MTurk can't be reached: {error}.") from error
        except exceptions.HTTPClientError as error:
            raise Unavailable(f"MTurk's reply was lost: {error}.") from error
        except (exceptions.BotoCoreError, ValueError) as error:
            boto_client.cache_clear()  # So that credentials are looked for again.
            raise AccountProblem(f"MTurk can't be called: {error}.") from error


def translated(response: Any) -> Exception:
    kind, detail = response["Error"].get("Code", ""), response.get("TurkErrorCode", "")
    status = response["ResponseMetadata"].get("HTTPStatusCode", 0)
    message = f"MTurk says: {response['Error'].get('Message') or kind}"
    if "Throttl" in kind or status == 429:
        return NotReceived(message)
    if status >= 500 or kind == "ServiceFault":
        return Unavailable(message)
    if "fund" in f"{detail} {message}".lower():
        return NoFunds(message)
    if kind not in {"RequestError", "ValidationException"}:
        return AccountProblem(message)
    return Refused(message, detail)

"""MTurk's requester API, through boto3. It knows nothing of our models."""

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
    with_quick_retries,
)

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
    return boto3.Session().client(
        "mturk", region_name="us-east-1", endpoint_url=endpoint or None, config=config
    )


class MTurkClient:
    def __init__(self, endpoint: str) -> None:
        self.endpoint = endpoint

    def call(self, operation: str, *, repeatable: bool = True, **parameters: Any) -> Any:
        return with_quick_retries(lambda: self.call_once(operation, parameters), repeatable=repeatable)

    def pages(self, operation: str, key: str, **parameters: Any) -> Iterator[Any]:
        while True:
            page = self.call(operation, MaxResults=100, **parameters)
            yield from page.get(key, [])
            if not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def call_once(self, operation: str, parameters: dict[str, Any]) -> Any:
        from botocore import exceptions

        try:
            return getattr(boto_client(self.endpoint), operation)(**parameters)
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

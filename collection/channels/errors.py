"""How a call to a platform can fail, sorted by what the caller may do next."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt

from collection.lib.errors import ReflectError
from collection.lib.retries import TryAgain, backoff
from collection.lib.text import first_few

Result = TypeVar("Result")
QUICK_ATTEMPTS = 6
LONGEST_QUICK_WAIT = 5.0


class PlatformError(ReflectError):
    pass


class Unavailable(PlatformError, TryAgain):
    """A passing failure. The platform may or may not have acted."""


class NotReceived(Unavailable):
    """A passing failure in which the platform certainly did nothing, such as throttling."""


class Unreadable(Unavailable):
    """The platform answered, but not in a shape that we know. It may or may not have acted."""


class UnreadReplies:
    """Sets aside each `Unreadable` that a `with` block raises, so that the work after the block goes on."""

    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Unreadable):
            self.messages[str(error)] = None
        return isinstance(error, Unreadable)

    def __bool__(self) -> bool:
        return bool(self.messages)

    def __str__(self) -> str:
        return " ".join(first_few(list(self.messages), 3))

    def raise_any(self) -> None:
        if self.messages:
            raise Unreadable(str(self))


class Refused(PlatformError):
    """The platform said no to this request."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class AccountProblem(PlatformError):
    """No funds or bad credentials: other requests would fail in the same way."""


class NoFunds(AccountProblem):
    pass


def with_quick_retries(call: Callable[[], Result], *, repeatable: bool) -> Result:
    """Rides out a blip. Longer trouble is left to the batch's own backoff."""

    def may_retry(error: BaseException) -> bool:
        return (
            isinstance(error, Unavailable)
            and not isinstance(error, Unreadable)
            and (repeatable or isinstance(error, NotReceived))
            and error.retry_after <= LONGEST_QUICK_WAIT
        )

    wait = backoff(first_wait=0.05, longest_wait=LONGEST_QUICK_WAIT)
    stop = stop_after_attempt(QUICK_ATTEMPTS)
    return Retrying(retry=retry_if_exception(may_retry), wait=wait, stop=stop, reraise=True)(call)

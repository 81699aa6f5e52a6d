"""How long to wait before an outside service is asked again."""

from collections.abc import Callable, Mapping

from tenacity import RetryCallState, wait_random_exponential

from collection.lib.errors import ReflectError


class TryAgain(ReflectError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def seconds_asked_for(headers: Mapping[str, str]) -> int:
    wait = headers.get("Retry-After", "")
    return int(wait) if wait.isdecimal() else 0


def backoff(*, first_wait: float, longest_wait: float) -> Callable[[RetryCallState], float]:
    """A wait for tenacity that grows with each attempt, or is as long as the service asked for."""

    def wait(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        asked = error.retry_after if isinstance(error, TryAgain) else 0
        return min(longest_wait, max(asked, wait_random_exponential(first_wait)(state)))

    return wait

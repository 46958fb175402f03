"""The one way to try again, and the one way to wait for something that another holds."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from grifo.core.errors import GrifoError

T = TypeVar("T")


def retry(work: Callable[[int], T], *, attempts: int, pause: Callable[[int, GrifoError], float | None]) -> T:
    """Calls `work` with the attempt's number, from 1, for as long as it raises an error that can pass.

    `pause` gives the seconds to wait after a failed attempt, or None to give up at once.
    """
    seconds: dict[int, float | None] = {}

    def can_pass(state: tenacity.RetryCallState) -> bool:
        error, number = state.outcome and state.outcome.exception(), state.attempt_number
        if isinstance(error, GrifoError) and error.transient and number < attempts:
            seconds[number] = pause(number, error)
        return seconds.get(number) is not None

    retrying = tenacity.Retrying(retry=can_pass, wait=lambda state: seconds[state.attempt_number] or 0)
    return retrying(lambda: work(len(seconds) + 1))


def wait_for(
    take: Callable[[], T], *, busy: type[Exception], seconds: float, waiting: Callable[[], None] = lambda: None
) -> T:
    """Calls `take` until it no longer raises `busy`, which is passed on after `seconds`."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(busy),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_exponential(multiplier=0.1, max=2),
        before_sleep=lambda _: waiting(),
        reraise=True,
    )(take)

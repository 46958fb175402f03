"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class GrifoError(Exception):
    """A failure with a remedy.

    Its three texts go to different places, because each may hold more than the one before:

    - `message` gives the cause and the remedy. It reaches the control tables, so it holds no row value, file name,
      undeclared column name or secret.
    - `place` names the file and the line. It reaches the terminal and the journal.
    - `detail` is the engine's own text, which can quote a row. It reaches only the journal.
    """

    exit_status = 1

    def __init__(
        self, message: str, *, code: str = "error", place: str = "", detail: str = "", transient: bool = False
    ) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.message = message
        self.code = code
        self.place = place
        self.detail = detail
        self.transient = transient

    def __reduce__(self) -> tuple[object, ...]:
        """It travels from an executor. Pickle would call the class, whose arguments differ in each subclass."""
        return _blank, (type(self), self.args), vars(self)


def _blank(kind: type[GrifoError], arguments: tuple[object, ...]) -> GrifoError:
    return kind.__new__(kind, *arguments)


class UsageError(GrifoError):
    """Bad usage or configuration."""

    exit_status = 2


class Advice(GrifoError):
    """What `grifo doctor` warns of: runs work without it, but not as well."""


class SupersededError(GrifoError):
    """Another process changed the entity first, so this one must stop writing to it."""

    def __init__(self) -> None:
        super().__init__(
            "Another run took this entity over and carries the work on. Nothing was lost or doubled.",
            code="superseded",
        )


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""

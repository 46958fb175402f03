"""How a caller follows a run."""

from typing import Any


class Observer:
    """Is told what a run is doing, from any thread. This one ignores it."""

    def step(self, text: str) -> None:
        pass

    def attempt(self, row: dict[str, Any]) -> None:
        """`row` is a row of control.activity_log."""

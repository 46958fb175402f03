"""Shows on standard error what a run is doing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from grifo.api.project import Project, open_project
from grifo.cli.output import printable, say
from grifo.core import clock
from grifo.core.observer import Observer
from grifo.lake.control import Row

# Work that ends sooner than this needs no progress.
QUIET_SECONDS = 1.0
LINE_SECONDS = 5.0


class _JsonLines(Observer):
    def attempt(self, row: Row) -> None:
        line = {"logged_at": clock.now()} | {name: value for name, value in row.items() if value is not None}
        sys.stderr.write(msgspec.json.encode(line).decode() + "\n")


def remark(log_format: str, *texts: str) -> None:
    for text in texts:
        if log_format == "json":
            _JsonLines().attempt({"message": text})
        else:
            say(text)


class _LatestStep(Observer):
    def __init__(self) -> None:
        self.text = "Starting"
        self.ended = threading.Event()

    def step(self, text: str) -> None:
        self.text = text

    def show(self) -> None:
        if self.ended.wait(QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            self._spin()
        while not self.ended.is_set():
            say(f"{self.text}…")
            self.ended.wait(LINE_SECONDS)

    def _spin(self) -> None:
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as spinner:
            while not self.ended.wait(0.1):
                spinner.update(Text(printable(self.text)))


@contextmanager
def watched(env: str | None, log_format: str = "text") -> Iterator[Project]:
    """The project of this folder, with its progress shown."""
    with progress(log_format) as observer:
        yield open_project(env=env, observer=observer)


@contextmanager
def progress(log_format: str = "text") -> Iterator[Observer]:
    if log_format == "json":
        yield _JsonLines()
        return
    observer = _LatestStep()
    painter = threading.Thread(target=observer.show, daemon=True)
    painter.start()
    try:
        yield observer
    finally:
        observer.ended.set()
        painter.join()

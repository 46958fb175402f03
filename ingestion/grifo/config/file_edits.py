"""A change to one file of the project, made so that its comments and layout stay."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from grifo.core.errors import GrifoError, UsageError


@dataclass(frozen=True)
class Edit:
    """`before` is None for a new file."""

    path: Path
    before: str | None
    after: str
    what: str

    def apply(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.after.encode())

    def undo(self) -> None:
        if self.before is None:
            self.path.unlink(missing_ok=True)
        elif read_text(self.path) != self.before:
            self.path.write_bytes(self.before.encode())


def read_text(path: Path) -> str | None:
    try:
        return path.read_bytes().decode() if path.exists() else None
    except UnicodeDecodeError:
        raise UsageError("It is not UTF-8 text. Save it as UTF-8.", place=str(path)) from None


def read_yaml(path: Path) -> dict[str, Any]:
    """An error leaves out the parser's text, which could quote a profile's password."""
    try:
        data = yaml.safe_load(read_text(path) or "") or {}
    except yaml.YAMLError:
        data = None
    if not isinstance(data, dict):
        raise UsageError("It is not valid YAML for dbt. `dbt debug` shows the fault.", place=str(path))
    return data


def with_lines(text: str | None, *lines: str) -> str:
    """Appends each of the lines that `text` does not have yet."""
    text = text or ""
    newline = "\r\n" if "\r\n" in text else "\n"
    added = "".join(line + newline for line in lines if line not in text.splitlines())
    return text + (newline if added and text and not text.endswith("\n") else "") + added


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Names the file in which a value cannot be set without a person's help."""
    try:
        yield
    except UsageError:
        raise
    except GrifoError as error:
        raise UsageError(f"{error.message} Then run this again.", place=str(path)) from None

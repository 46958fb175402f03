"""A drafted entity, and its YAML with comments."""

import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import yaml

from grifo.config.json_schema import MODELINE

_BARE = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*")
_YAML_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


@dataclass(frozen=True)
class Line:
    """`key: value`, or an item of a list when there is no key. A suggestion is written as a comment."""

    key: str | None
    value: object
    comment: str = ""
    is_suggestion: bool = False

    def text(self, indent: int) -> str:
        start = f"{self.key}:" if self.key else "-"
        comment = f"  # {_one_line(self.comment)}" if self.comment else ""
        if self.key in ("rules", "batch_rules") and isinstance(self.value, list):
            return "\n".join([f"{' ' * indent}{start}", *(Line(None, rule).text(indent + 2) for rule in self.value)])
        return f"{' ' * indent}{'# ' * self.is_suggestion}{start} {flow(self.value)}{comment}"


@dataclass(frozen=True)
class Draft:
    """`key` is the primary key that it declares, and `pii` the columns that it tags."""

    name: str
    summary: str
    settings: Sequence[Line]
    columns: Sequence[Line]
    volume: Line | None
    key: tuple[str, ...] = ()
    pii: frozenset[str] = frozenset()

    def lines(self) -> Iterator[str]:
        yield f"  - name: {flow(self.name)}" + (f"  # {self.summary}" if self.summary else "")
        yield from (line.text(4) for line in self.settings)
        if self.columns:
            yield f"    {'# ' * all(line.is_suggestion for line in self.columns)}columns:"
            yield from (line.text(6) for line in self.columns)
        if self.volume:
            yield "    post_ingestion_tasks:"
            yield self.volume.text(6)


@dataclass(frozen=True)
class DraftFile:
    """`omissions` say what could not be drafted, and why."""

    config: Sequence[Line]
    entities: Sequence[Draft]
    omissions: Sequence[str] = field(default_factory=list)
    basis: str = "Each type holds for every row that was read."

    def text(self) -> str:
        lines = [
            MODELINE,
            f"# Drafted by `grifo discover`. {self.basis}",
            "# Review it, and save it as entities/Domain_Source.yml.",
            *(f"# {line}" for omission in self.omissions for line in textwrap.wrap(_one_line(omission), 118)),
            "config:",
            *(line.text(2) for line in self.config),
            "",
            "entities:",
            "\n\n".join("\n".join(entity.lines()) for entity in self.entities),
        ]
        return "\n".join(lines) + "\n"


def flow(value: object) -> str:
    """A value on one line, quoted wherever YAML could take it for anything else."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _BARE.fullmatch(value) and value.lower() not in _YAML_WORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip("\n")


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)

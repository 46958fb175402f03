"""One YAML file, checked against the Yamale schema of its Struct."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from grifo.config.scalars import Block, Items, NameOrBlock, Pairs
from grifo.config.schema import block_name, schemas
from grifo.config.yaml_text import KeyPath, YamlError, YamlText
from grifo.core.errors import UsageError, did_you_mean

Model = TypeVar("Model")


@dataclass(frozen=True, order=True)
class Fault:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ConfigError(UsageError):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__("\n".join(map(str, faults)), code="bad_config")
        self.faults = faults


def raise_faults(faults: Iterable[Fault]) -> None:
    if found := sorted(set(faults)):
        raise ConfigError(found)


class Document:
    """`data` holds the values that passed, each read as its key says; `faults` tells of the rest."""

    def __init__(self, file: str, content: bytes, model: type[msgspec.Struct]) -> None:
        block, self._schemas = block_name(model), schemas(model)
        self.file = file
        self.faults: list[Fault] = []
        self.data: dict[str, Any] = {}
        self._refused: set[KeyPath] = set()
        self._block = Block(block)
        self._lines: dict[KeyPath, int] = {(): 1}
        try:
            text = YamlText(content)
        except YamlError as error:
            self.faults.append(Fault(file, error.line, str(error)))
            return
        self._lines, self.typed = text.lines, text.typed
        for path, line, first in text.duplicates:
            self.faults.append(Fault(file, line, f"'{path[-1]}' is a duplicate key, first on line {first}. Keep one."))
        if not isinstance(text.data, dict):
            self.report((), f"The file must be {Pairs.expected}, such as {', '.join(self._schemas[block].dict)}.")
            return
        if errors := self._schemas[block].validate(text.data, file, True).errors:
            paths = {".".join(map(str, path)): path for path in self._lines}
            # For a key that takes a name or a block, Yamale reports a fault in the block twice. The vaguer report is
            # dropped.
            with_faults_inside = {fault.partition(": ")[0].rpartition(".")[0] for fault in errors}
            for fault in errors:
                if fault.partition(": ")[0] not in with_faults_inside or "must be one value" not in fault:
                    self._report_schema_error(fault, paths)
        self.data = self._read(self._block, text.data, ())

    def report(self, path: KeyPath, message: str) -> None:
        """A refused value looks absent to later checks, so what they say about it is dropped."""
        if not any(path[:length] in self._refused for length in range(len(path) + 1)):
            self._add_fault(path, message)

    def _add_fault(self, path: KeyPath, message: str) -> None:
        while path not in self._lines:
            path = path[:-1]
        self.faults.append(Fault(self.file, self._lines[path], message))

    def _report_schema_error(self, error: str, paths: dict[str, KeyPath]) -> None:
        dotted, _, message = error.partition(": ")
        while dotted not in paths and message != "Required field missing" and ": " in message:
            more, _, message = message.partition(": ")
            dotted = f"{dotted}: {more}"
        parent, _, key = dotted.rpartition(".")
        path = paths.get(dotted) or (*paths.get(parent, ()), key)
        self._refused.add(path)
        if message == "Required field missing":
            self._add_fault(path, f"'{key}' is missing. Add it.")
        elif message == "Unexpected element":
            known = self._keys_at(path[:-1])
            hint = did_you_mean(str(path[-1]), known) or f" The keys here are {', '.join(known)}."
            self._add_fault(path, f"'{path[-1]}' is an unknown key.{hint}")
        else:
            name = f"Each item of '{path[-2]}'" if isinstance(path[-1], int) else f"'{path[-1]}'"
            self._add_fault(path, f"{name} {message}")

    def _keys_at(self, path: KeyPath) -> list[str]:
        validator = self._block
        for key in path:
            validator = self._child(validator, key)
            validator = validator.validators[1] if isinstance(validator, NameOrBlock) else validator
        return list(self._schemas[validator.include_name].dict)

    def _child(self, validator: Any, key: str | int) -> Any:
        is_block = isinstance(validator, Block)
        return self._schemas[validator.include_name].dict[key] if is_block else validator.validators[0]

    def _read(self, validator: Any, value: Any, path: KeyPath) -> Any:
        if isinstance(validator, NameOrBlock):
            validator = validator.validators[isinstance(value, dict)]
        if isinstance(validator, Items):
            # A refused item keeps its place, so that later items keep their lines.
            return [
                None
                if (*path, index) in self._refused
                else self._read(self._child(validator, index), item, (*path, index))
                for index, item in enumerate(value)
            ]
        if isinstance(validator, Block | Pairs):
            return {
                key: self._read(self._child(validator, key), item, (*path, key))
                for key, item in value.items()
                if item is not None and (*path, key) not in self._refused
            }
        return validator.read(value)


def build(model: type[Model], declared: object) -> Model | None:
    """None where a required value was refused: the schema has reported that already."""
    try:
        return msgspec.convert(declared, model)
    except msgspec.ValidationError:
        return None

"""An ODCS contract as blocks from which keys are taken, so that whatever is left can be listed."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import yaml

from grifo.config.entity import CLASSIFICATION_TAG
from grifo.config.yaml_text import KeyPath, YamlError, YamlText
from grifo.core.errors import UsageError

# The `engine` of a custom check, and the custom property, that hold keys of Grifo's own YAML.
ENGINE = "grifo"

# These values only repeat a default, so leaving their keys out is not reported.
_SAYS_NOTHING: tuple[object, ...] = (None, [], {}, "false", "-1")


class Block:
    """A mapping of the contract. `label` says where it stands, in the contract's own names."""

    def __init__(self, contract: "Contract", data: Any, path: KeyPath, label: str) -> None:
        self._contract, self._path, self.label = contract, path, label
        if not isinstance(data, dict):
            raise self.fault("This must be a block of 'key: value' pairs.")
        self.left: dict[str, Any] = {key: value for key, value in data.items() if value is not None}
        contract.blocks.append(self)

    def text(self, key: str) -> str | None:
        if not isinstance(value := self.left.pop(key, ""), str):
            raise self.fault(f"'{key}' must be one value.", key)
        return value or None

    def flag(self, key: str) -> bool:
        if (value := (self.text(key) or "false").lower()) not in ("true", "false"):
            raise self.fault(f"'{key}' must be true or false.", key)
        return value == "true"

    def number(self, key: str) -> Decimal | None:
        return None if (text := self.text(key)) is None else self.as_number(text, key)

    def as_number(self, text: str, key: str) -> Decimal:
        if not re.fullmatch(r"[-+]?[0-9]{0,60}\.?[0-9]{1,60}([eE][-+]?[0-9]{1,3})?", text):
            raise self.fault(f"'{key}' must be a number, such as 1234.5.", key)
        return Decimal(text)

    def texts(self, key: str) -> list[str]:
        """One value counts as a list of it."""
        values = self.left.pop(key, [])
        if not all(isinstance(value, str) for value in values) or isinstance(values, dict):
            raise self.fault(f"'{key}' must be a list of single values.", key)
        return [values] if isinstance(values, str) else list(values)

    def values(self, key: str) -> list[str | None]:
        """As `texts`, with None for a null that has no quotes."""
        is_list, typed = isinstance(self.left.get(key), list), self._contract.yaml.typed
        return [
            None if is_list and typed((*self._path, key, index)) is None else text
            for index, text in enumerate(self.texts(key))
        ]

    def choices(self, key: str) -> list[str]:
        """A list of values, or of blocks that each have a `value`. A null always passes, so it is left out."""
        if isinstance(listed := self.left.get(key), list) and all(isinstance(one, dict) for one in listed):
            return [value for one in self.blocks(key) if (value := one.text("value"))]
        return [value for value in self.values(key) if value is not None]

    def grifo_keys(self, key: str) -> dict[str, Any]:
        self.block(key).left.clear()
        found = (*self._path, key) in self._contract.yaml.lines and self._contract.yaml.typed((*self._path, key))
        return {name: value for name, value in (found or {}).items() if name != "name" and value is not None}

    def block(self, key: str) -> "Block":
        return Block(self._contract, self.left.pop(key, {}), (*self._path, key), self.label)

    def blocks(self, key: str, *, named: bool = False) -> list["Block"]:
        if not isinstance(items := self.left.pop(key, []), list):
            raise self.fault(f"'{key}' must be a list.", key)
        found = [
            Block(self._contract, item, (*self._path, key, index), f"{self.label} {key}[{index + 1}]".strip())
            for index, item in enumerate(items)
        ]
        for block in found if named else ():
            if not isinstance(name := block.left.get("name"), str) or not name.strip():
                raise block.fault("'name' is missing. Add it.")
            block.label = f"{self.label}.{name}".lstrip(".")
        return found

    def own_settings(self, *, is_column: bool = False) -> dict[str, Any]:
        """What `grifo export odcs` put among the custom properties, and what other tools put there."""
        settings: dict[str, Any] = {}
        for custom in self.blocks("customProperties"):
            if (name := custom.text("property")) == ENGINE:
                settings = merged(settings, custom.grifo_keys("value"))
            elif is_pii_flag(name, custom.left.get("value")):
                custom.left.clear()
                settings = merged(settings, {"tags": {CLASSIFICATION_TAG: "PII"}})
            elif name == "enum" and is_column:
                settings["allowed_values"] = custom.choices("value")
            else:
                custom.refuse(f"the custom property '{name}' means nothing to Grifo")
        return settings

    def refuse(self, why: str) -> None:
        self.left.clear()
        self.note(f"Left out {self.label}: {why}.")

    def note(self, sentence: str) -> None:
        self._contract.notes.append(sentence)

    def fault(self, message: str, *key: str) -> UsageError:
        lines = self._contract.yaml.lines
        line = lines.get((*self._path, *key)) or lines.get(self._path, 1)
        return UsageError(message, code="bad_contract", place=f"{self._contract.file}:{line}")


class Contract:
    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        self.blocks: list[Block] = []
        self.notes: list[str] = []
        try:
            self.yaml = YamlText(content)
        except YamlError as error:
            raise UsageError(str(error), code="bad_contract", place=f"{file}:{error.line}") from None
        for path, line, first in self.yaml.duplicates:
            raise UsageError(
                f"'{path[-1]}' is a duplicate key, first on line {first}. Keep one.", place=f"{file}:{line}"
            )
        self.root = Block(self, self.yaml.data, (), "")
        if self.root.text("kind") != "DataContract" or not re.match(r"v?3\b", self.root.text("apiVersion") or ""):
            raise self.root.fault("This is no ODCS v3 contract, which has 'kind: DataContract' and 'apiVersion: v3…'.")

    def omissions(self) -> Iterator[str]:
        yield from self.notes
        places: dict[str, list[str]] = defaultdict(list)
        for block in self.blocks:
            for key in (key for key, value in block.left.items() if value not in _SAYS_NOTHING):
                places[key].append(block.label or "the contract")
        for key, labels in places.items():
            yield f"Left out '{key}' of {', '.join(dict.fromkeys(labels))}."


def is_pii_flag(name: object, value: object) -> bool:
    is_named = re.fullmatch(r"(is|has|contains)?[-_ ]?pii", str(name), re.IGNORECASE)
    return bool(is_named) and str(value).lower() not in ("false", "no", "none", "0", "")


def merged(base: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Blocks are merged key by key, and lists are joined."""

    def both(old: Any, new: Any) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            return merged(old, new)
        return old + new if isinstance(old, list) and isinstance(new, list) else new

    return base | {key: both(base.get(key), value) for key, value in more.items()}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def decimal(self, number: Decimal) -> yaml.Node:
        text = f"{number:f}"
        return self.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in text else 'int'}", text)

    def text(self, text: str) -> yaml.Node:
        """PyYAML leaves 1e3 and 089 bare, which a reader of YAML 1.2 takes for numbers."""
        is_plain = re.fullmatch(r"[^-+.0-9].*", text) and text.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Dumper.add_representer(Decimal, _Dumper.decimal)
_Dumper.add_representer(str, _Dumper.text)


def block_yaml(data: object) -> str:
    """One key to a line."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)

"""YAML to plain text values, with the line of each."""

import json
import re
from typing import Any

import yaml

KeyPath = tuple[str | int, ...]

MAX_BYTES = 5_000_000
MAX_VALUES = 500_000
MAX_DEPTH = 32

_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_TOO_DEEP = f"Values nest deeper than {MAX_DEPTH} levels. Flatten them."


class YamlError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class YamlText:
    """`data` holds dicts, lists and each scalar as written. A key with no value, `~` or `null` holds None."""

    def __init__(self, content: bytes) -> None:
        self.lines: dict[KeyPath, int] = {(): 1}
        self.duplicates: list[tuple[KeyPath, int, int]] = []
        self._values = 0
        self._unquoted: set[KeyPath] = set()
        root = compose(content)
        self.data: Any = {} if root is None else self._convert(root, ())

    def typed(self, path: KeyPath) -> Any:
        """The value at `path`, with numbers, true, false and null read as JSON reads them, unless they are quoted."""
        value = self.data
        for key in path:
            value = value[key]
        if isinstance(value, dict):
            return {key: self.typed((*path, key)) for key in value}
        if isinstance(value, list):
            return [self.typed((*path, index)) for index in range(len(value))]
        return json.loads(value) if path in self._unquoted and _JSON_SCALAR.fullmatch(value or "") else value

    def _convert(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise YamlError(
                _line(node), f"Its aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels. Use fewer aliases."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*path, index): _line(item) for index, item in enumerate(node.value)})
            return [self._convert(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        (self._unquoted.discard if getattr(node, "style", None) else self._unquoted.add)(path)
        # In a list, `NULL` stays text, since null_values must be able to name that spelling.
        is_item = bool(path) and isinstance(path[-1], int)
        return None if node.tag.endswith(":null") and not is_item else node.value

    def _mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        own_lines: dict[KeyPath, int] = {}
        for key, value in sorted(node.value, key=lambda pair: not pair[0].tag.endswith(":merge")):
            if not isinstance(key, yaml.ScalarNode):
                raise YamlError(_line(key), "A key must be plain text. Put a value with braces in quotes.")
            if key.tag.endswith(":merge"):
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(pairs := self._convert(base, path, depth), dict):
                        raise YamlError(_line(key), "'<<' must name a block of 'key: value' pairs.")
                    merged = pairs | merged
            elif (child := (*path, key.value)) in own_lines:
                self.duplicates.append((child, _line(key), own_lines[child]))
            else:
                own_lines[child] = _line(key)
                own[key.value] = self._convert(value, child, depth)
        self.lines.update(own_lines)
        return merged | own


def compose(content: bytes) -> yaml.Node | None:
    if len(content) > MAX_BYTES:
        raise YamlError(1, f"The file is larger than {MAX_BYTES:,} bytes. Split it into several sources.")
    try:
        _refuse_deep_nesting(content)
        return yaml.compose(content, Loader=yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = " ".join(filter(None, [error.context, error.problem]))
        if "nesting depth" in problem:
            raise YamlError(line, _TOO_DEEP) from None
        remedy = "Indent with spaces, and put a value that has % { } * : or # in quotes."
        raise YamlError(line, f"This is not valid YAML: {problem}. {remedy}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise YamlError(line, "This line has a character that is not UTF-8 text. Save the file as UTF-8.") from None


def _refuse_deep_nesting(content: bytes) -> None:
    """The composer recurses in C, where running out of stack would end the process."""
    depth = 0
    for event in yaml.parse(content, Loader=yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise YamlError(_line(event), _TOO_DEEP)


def _line(node: Any) -> int:
    return int(node.start_mark.line) + 1

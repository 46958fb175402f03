"""Sets one value in YAML text by inserting or replacing characters, so every comment and line stays as it was."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml

from grifo.config.yaml_text import KeyPath, YamlError, YamlText
from grifo.core.errors import GrifoError

_PLAIN = re.compile(
    r"(?!(?i:null|true|false|yes|no|on|off)$)([A-Za-z_][\w.-]*|-?(0|[1-9]\d*)(\.\d+)?[a-z%]?|\d{4}-\d\d-\d\d)",
    re.ASCII,
)


class Plain(str):
    """Written without quotes, so that a reader which knows types takes it for a boolean or a number."""


def editable_text(content: bytes, place: str) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise GrifoError("Only a UTF-8 file can be edited. Save it as UTF-8.", place=place) from None


def replace_text(file: Path, text: str) -> None:
    """A reader sees the old file or the whole new one."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}")
    draft.write_bytes(text.encode())
    draft.replace(target)


def put(text: str, path: KeyPath, value: Any) -> str:
    """Missing keys on the way are added. An index just past a list's end appends. Scalars in `value` are text."""
    edited = put_through_aliases(text, path, value)
    try:
        is_exact = YamlText(edited.encode()).data == _with(YamlText(text.encode()).data, path, value)
    except YamlError:
        is_exact = False
    if not is_exact:
        place = ".".join(map(str, path))
        raise GrifoError(f"An edit here would reach further, as through a YAML alias. Set {place} to {_flow(value)}.")
    return edited


def put_through_aliases(text: str, path: KeyPath, value: Any) -> str:
    """The caller checks how far the edit has reached."""
    return _put(text, yaml.compose(text, Loader=yaml.SafeLoader), path, value)


def append_item(text: str, path: KeyPath, lines: Sequence[str]) -> str:
    """Adds an item to a list. `lines` are its YAML, comments included, with its dash at the margin."""
    node = _node_at(yaml.compose(text, Loader=yaml.SafeLoader), path)
    if node.flow_style:
        return put(text, (*path, len(node.value)), _item(lines))
    return _appended(text, [(path, lines)])


def append_items(text: str, items: Sequence[tuple[KeyPath, Sequence[str]]]) -> str:
    """As `append_item` for each. The text is parsed only a few times, unless a list is in brackets or has an alias."""
    with suppress(GrifoError):
        return _appended(text, items)
    return reduce(lambda edited, item: append_item(edited, *item), items, text)


def _appended(text: str, items: Sequence[tuple[KeyPath, Sequence[str]]]) -> str:
    root, expected = yaml.compose(text, Loader=yaml.SafeLoader), YamlText(text.encode()).data
    newline, insertions, path = "\r\n" if "\r\n" in text else "\n", [], KeyPath()
    for path, lines in items:
        if (node := _node_at(root, path)).flow_style:
            raise _reaches_further(path, "Add it")
        indent = " " * _indent(text, node)
        added = "".join(newline + (indent + line).rstrip() for line in lines)
        insertions.append((_end_of_line(text, node), len(indent), added))
        expected = _with(expected, (*path, len(reduce(getitem, path, expected))), _item(lines))
    # From the end, so that the other places stay. Where two lists end on one line, the inner one's items come first.
    insertions.sort(key=lambda insertion: (insertion[0], -insertion[1]))
    for at, _, added in reversed(insertions):
        text = text[:at] + added + text[at:]
    return _checked(text, expected, path, "Add it")


def _item(lines: Sequence[str]) -> Any:
    (item,) = YamlText("\n".join(["items:", *lines]).encode()).data["items"]
    return item


def remove_item(text: str, path: KeyPath, index: int) -> str:
    """Takes an item out of a list of several, with the comment on its line."""
    data, node = YamlText(text.encode()).data, _node_at(yaml.compose(text, Loader=yaml.SafeLoader), path)
    item, items = node.value[index], reduce(getitem, path, data)
    if node.flow_style:
        start = node.value[index - 1].end_mark.index if index else item.start_mark.index
        end = item.end_mark.index if index else node.value[1].start_mark.index
    else:
        start = text.rindex("\n", 0, text.rindex("-", 0, item.start_mark.index))
        start, end = start - (text[start - 1] == "\r"), _end_of_line(text, item)
    return _checked(text[:start] + text[end:], _with(data, path, items[:index] + items[index + 1 :]), path, "Remove it")


def _node_at(node: Any, path: KeyPath) -> Any:
    for key in path:
        children = enumerate(node.value) if isinstance(key, int) else ((name.value, its) for name, its in node.value)
        if (node := dict(children).get(key)) is None:
            raise _reaches_further(path, "Edit it")
    return node


def _checked(edited: str, expected: Any, path: KeyPath, remedy: str) -> str:
    with suppress(YamlError):
        if YamlText(edited.encode()).data == expected:
            return edited
    raise _reaches_further(path, remedy)


def _reaches_further(path: KeyPath, remedy: str) -> GrifoError:
    place = ".".join(map(str, path))
    return GrifoError(f"An edit here would reach further, as through a YAML alias. {remedy} by hand, in {place}.")


def _with(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(key, int):
        items = data or []
        return [*items[:key], _with(items[key] if key < len(items) else None, rest, value), *items[key + 1 :]]
    return {**(data or {}), key: _with((data or {}).get(key), rest, value)}


def _put(text: str, node: Any, path: KeyPath, value: Any) -> str:
    if not path or isinstance(node, yaml.ScalarNode):
        start, end = node.start_mark.index, node.end_mark.index
        return f"{text[:start]}{' ' * (start == end)}{_flow(_with(None, path, value))}{text[end:]}"
    key = path[0]
    children: dict[Any, Any] = (
        dict(enumerate(node.value)) if isinstance(key, int) else {name.value: child for name, child in node.value}
    )
    if key in children:
        return _put(text, children[key], path[1:], value)
    new = _with(None, path[1:], value)
    if node.flow_style:
        item = _flow(new) if isinstance(key, int) else f"{_flow(key)}: {_flow(new)}"
        at = _last_child(node).end_mark.index if node.value else node.end_mark.index - 1
        return text[:at] + ", " * bool(node.value) + item + text[at:]
    lines = _list_item(node, new) if isinstance(key, int) else _pair(key, new)
    indent = " " * _indent(text, node)
    newline = "\r\n" if "\r\n" in text else "\n"
    at = _end_of_line(text, node)
    return text[:at] + "".join(newline + indent + line for line in lines) + text[at:]


def _list_item(siblings: Any, value: Any) -> list[str]:
    """Written as the item before it is."""
    if not isinstance(value, dict) or getattr(siblings.value[-1], "flow_style", True):
        return [f"- {_flow(value)}"]
    first, *others = (f"{_flow(key)}: {_flow(item)}" for key, item in value.items())
    return [f"- {first}", *(f"  {line}" for line in others)]


def _pair(key: str, value: Any) -> list[str]:
    if isinstance(value, list) and isinstance(value[0], dict):
        return [f"{_flow(key)}:", *(f"  - {_flow(item)}" for item in value)]
    if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
        return [f"{_flow(key)}:", *(f"  {line}" for name, item in value.items() for line in _pair(name, item))]
    return [f"{_flow(key)}: {_flow(value)}"]


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    is_plain = isinstance(value, Plain) or _PLAIN.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=not value.isprintable())


def _last_child(node: Any) -> Any:
    return node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]


def _indent(text: str, node: Any) -> int:
    if isinstance(node, yaml.MappingNode):
        return int(node.value[0][0].start_mark.column)
    dash = text.rindex("-", 0, node.value[0].start_mark.index)
    return dash - text.rfind("\n", 0, dash) - 1


def _end_of_line(text: str, node: Any) -> int:
    """Of the line on which the node's last value ends. A block's own end mark lies past the comments after it."""
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        child = _last_child(node)
        # An alias has the marks of its anchor, so its key is the last thing that is known to stand here.
        is_alias = isinstance(node, yaml.MappingNode) and child.start_mark.index < node.value[-1][0].start_mark.index
        node = node.value[-1][0] if is_alias else child
    end = len(text[: node.end_mark.index].rstrip())
    return end + len(re.split("[\r\n]", text[end:], maxsplit=1)[0])

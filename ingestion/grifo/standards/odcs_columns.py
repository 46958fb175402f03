"""An ODCS property as a column: its type, its tags and the checks among its `logicalTypeOptions`."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from grifo.config.entity import CLASSIFICATION_TAG, SENSITIVITY_TAG
from grifo.core.names import meaning_of, snake_case, snake_case_with_marks
from grifo.core.sql import identifier, literal
from grifo.core.types import MAX_DECIMAL_DIGITS, is_number, is_time
from grifo.standards.odcs_document import Block, is_pii_flag, merged

_TYPES = {name: name for name in ("string", "integer", "boolean", "date", "timestamp")}
_TYPES |= {"number": "float", "object": "json", "array": "json", "time": "string"}
# By physical type, for a property with no logical one, or with `number` or `date`, which say too little.
_PHYSICAL_TYPES = {
    r"(big|small|tiny)?int(eger|\d+)?|long": "integer",
    r"decimal|numeric|money": "decimal(38,9)",
    r"float\d*|double( precision)?|real": "float",
    r"(timestamp|datetime).*": "timestamp",
    r"date": "date",
    r"bool(ean)?": "boolean",
    r"(n?(var)?char|string|text)\b.*": "string",
}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


@dataclass
class EntityDraft:
    """`keys` is the entity's YAML so far, without its `columns`."""

    keys: dict[str, Any]
    columns: list[dict[str, Any]] = field(default_factory=list)

    def add(self, keys: dict[str, Any]) -> None:
        self.keys = merged(self.keys, keys)

    def add_rule(self, kind: str, name: str, expression: str, **more: object) -> None:
        stem = re.sub("^[^a-z]+|[^a-z0-9_]", "", snake_case(name))[:90] or "check"
        rules = (rule for key in ("rules", "batch_rules") for rule in self.keys.get(key) or ())
        taken = {str(rule.get("name")) for rule in rules if isinstance(rule, dict)}
        free = next(name for n in range(len(taken) + 1) if (name := f"{stem}_{n + 1}" if n else stem) not in taken)
        self.add({kind: [{"name": free, "expression": expression} | {k: v for k, v in more.items() if v}]})


def column_name(spelling: str) -> str:
    return snake_case_with_marks(spelling)


def add_column(entity: EntityDraft, block: Block) -> dict[str, Any]:
    spelling = block.text("name") or ""
    column: dict[str, Any] = {"name": (name := column_name(spelling))}
    spellings = dict.fromkeys(filter(None, (spelling, block.text("physicalName"))))
    column["source_names"] = [other for other in spellings if meaning_of(other) != meaning_of(name)]
    column["type"] = _type(block)
    column |= {"required": block.flag("required"), "unique": block.flag("unique")}
    _add_options(entity, column, options := block.block("logicalTypeOptions"))
    column["allowed_values"] = options.choices("enum") or block.choices("enum")
    column |= {"description": block.text("description"), "tags": tags_of(block)}
    column = {key: value for key, value in column.items() if value or isinstance(value, Decimal) or key == "name"}
    entity.columns.append(column)
    return column


def tags_of(block: Block) -> dict[str, str]:
    """`key=value` is how Grifo exports a tag. A nested field of PII makes PII of the column that holds it."""
    tags: dict[str, str] = {}
    for tag in block.texts("tags"):
        key, _, value = tag.partition("=")
        tags |= {CLASSIFICATION_TAG: "PII"} if tag.upper() == "PII" else {key: value or "true"}
    if classification := block.text("classification"):
        is_pii = classification.upper() == "PII"
        tags |= {CLASSIFICATION_TAG: "PII"} if is_pii else {SENSITIVITY_TAG: classification}
    is_flagged = is_pii_flag("pii", block.left.pop("pii", None))
    if is_flagged or _nests_pii([block.left.get("properties"), block.left.get("items")]):
        tags[CLASSIFICATION_TAG] = "PII"
    return tags


def _nests_pii(node: object) -> bool:
    if isinstance(node, str):
        return node.upper() == "PII"
    if isinstance(node, dict) and "property" in node and is_pii_flag(node["property"], "true"):
        return is_pii_flag(node["property"], node.get("value"))
    if isinstance(node, dict) and any(map(is_pii_flag, node, node.values())):
        return True
    return isinstance(node, dict | list) and any(map(_nests_pii, node.values() if isinstance(node, dict) else node))


def _type(block: Block) -> str | None:
    logical, physical = block.text("logicalType"), (block.text("physicalType") or "").lower()
    stored = next((name for pattern, name in _PHYSICAL_TYPES.items() if re.fullmatch(pattern, physical)), None)
    if size := re.fullmatch(r"(?:decimal|numeric|number) ?\((\d{1,4})(?:, ?(\d{1,4}))?\)", physical):
        stored = f"decimal({size[1]},{size[2] or 0})" if int(size[1]) <= MAX_DECIMAL_DIGITS else "string"
    if (
        not logical
        or (logical == "number" and is_number(stored or ""))
        or (logical == "date" and is_time(stored or ""))
    ):
        found = stored
    else:
        found = _TYPES.get(logical)
    if logical == "time":
        block.note(f"{block.label} is a time of day, which is kept as a string.")
    elif logical and not found:
        block.left["logicalType"] = logical
    # A size, as in varchar(18), is not checked.
    if physical and (not found or ("(" in physical and not size)):
        block.left["physicalType"] = physical
    return found


def _add_options(entity: EntityDraft, column: dict[str, Any], options: Block) -> None:
    data_type, name, cell = column["type"] or "", column["name"], identifier(column["name"])
    if data_type == "string":
        column |= {"min_length": options.number("minLength"), "max_length": options.number("maxLength")}
        column["pattern"] = pattern_of(options)
    if is_number(data_type) or is_time(data_type):
        _add_bounds(entity, column, options)
    if is_number(data_type) and data_type != "float" and (step := options.number("multipleOf")):
        entity.add_rule("rules", f"{name}_multiple_of", f"{cell} % {step:f} = 0")
    if (data_type, options.left.get("format")) in (("integer", "i64"), ("float", "f64")):
        options.text("format")
    if is_time(data_type) and (written := options.text("format")) and not written.startswith("yyyy-MM-dd"):
        parts = [_DATE_PARTS.get(part, part) for part in re.findall(r"y+|M+|d+|H+|m+|s+|.", written)]
        if any(part.isalpha() or part in "%'" for part in parts):
            options.left["format"] = written
        else:
            column["formats"] = ["".join(parts)]
    if data_type == "json":
        for key, operator in (("minItems", ">="), ("maxItems", "<=")):
            if (count := options.number(key)) is not None:
                entity.add_rule("rules", f"{name}_{key}", f"json_array_length({cell}) {operator} {count:f}")
        for member in options.texts("required"):
            pointer = literal("/" + member.replace("~", "~0").replace("/", "~1"))
            entity.add_rule("rules", f"{name}_has_{member}", f"json_exists({cell}, {pointer})")


def _add_bounds(entity: EntityDraft, column: dict[str, Any], options: Block) -> None:
    read = options.number if is_number(column["type"]) else options.text
    for key, inclusive, operator in (("min", "minimum", ">"), ("max", "maximum", "<")):
        column[key], exclusive = read(inclusive), f"exclusive{inclusive.capitalize()}"
        # Before v3.1 this key was a flag on the inclusive one.
        if str(options.left.get(exclusive)).lower() not in ("true", "false"):
            bound = read(exclusive)
        else:
            bound = column.pop(key) if options.flag(exclusive) else None
        if column["type"] == "timestamp" and bound and not column.get(key):
            # A rule would read a time with no zone as UTC, and not in the entity's zone.
            column[key] = _next_moment(str(bound), step=timedelta(microseconds=1 if key == "min" else -1))
        elif bound is not None:
            constant = f"{bound:f}" if isinstance(bound, Decimal) else literal(bound)
            rule = f"{identifier(column['name'])} {operator} {constant}"
            entity.add_rule("rules", f"{column['name']}_{exclusive}", rule)


def _next_moment(text: str, *, step: timedelta) -> str:
    """A text that is no time is passed on, for validation to refuse."""
    try:
        return (datetime.fromisoformat(text) + step).isoformat()
    except (ValueError, OverflowError):
        return text


def pattern_of(block: Block) -> str | None:
    pattern = block.text("pattern")
    if pattern and (whole := re.fullmatch(r"\^\(\?:(.*)\)\$", pattern, re.DOTALL)) and _is_balanced(whole[1]):
        return whole[1]
    if pattern and not (pattern.startswith("^") and pattern.endswith("$")):
        block.note(f"The pattern of {block.label} must match the whole value. If a part is enough, add .* to it.")
    return pattern


def _is_balanced(pattern: str) -> bool:
    """Whether the parentheses pair up. They do not in `a)-(?:b`, the inside of ^(?:a)-(?:b)$."""
    depth = 0
    for sign in re.sub(r"\\.|\[\^?\]?(\\.|[^]\\])*\]", "", pattern):
        if (depth := depth + (sign == "(") - (sign == ")")) < 0:
            return False
    return True

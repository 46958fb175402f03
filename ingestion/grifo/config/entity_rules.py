"""What a schema cannot state about an entity's contract."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal

from grifo.config.entity import OWNER_TAG, Column, Entity
from grifo.config.row_rules import RuleError, Scope, check_pattern, check_rule
from grifo.config.source_rules import Faults
from grifo.config.yaml_text import KeyPath
from grifo.core.errors import did_you_mean
from grifo.core.types import is_number, is_time

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_ -]{0,99}")
_RULE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,99}")
_RULE_SCOPES: dict[str, Scope] = {"rules": "row", "batch_rules": "batch"}


def entity_faults(entity: Entity) -> Faults:
    if not _NAME.fullmatch(entity.name):
        yield ("name",), "An entity's name starts with a letter, and has up to 100 letters, digits, spaces, _ or -."
    yield from _owner_faults(entity.tags)
    volume = entity.checks.volume_check
    if volume.min_rows is not None and volume.max_rows is not None and volume.min_rows > volume.max_rows:
        yield ("post_ingestion_tasks", "volume_check", "min_rows"), "'min_rows' is above 'max_rows'. Swap them."
    if entity.snapshot_date_from:
        yield from _file_date_faults(entity.snapshot_date_from)
    if entity.load.on_change and entity.load.mode != "append":
        yield ("load", "on_change"), "'on_change' applies only with 'mode: append'. Remove it."
    if entity.load.on_change == "replace" and not (entity.path or entity.function):
        yield ("load", "on_change"), "Only a file can be replaced. For whole tables, use 'mode: snapshot'."
    if entity.load.on_duplicate_key and not entity.primary_key:
        yield ("load", "on_duplicate_key"), "'on_duplicate_key' needs a 'primary_key'. Add one, or remove it."
    if entity.history and not (entity.primary_key and entity.columns):
        yield ("history",), "'history' needs a 'primary_key' and 'columns'. Add them, or remove it."
    yield from _name_faults(entity)
    for index, column in enumerate(entity.columns):
        for path, message in _column_faults(column):
            yield ("columns", index, *path), message
        if column.land and (fault := _land_fault(entity, column)):
            yield ("columns", index, "land"), fault
    yield from _rule_faults(entity)


def _land_fault(entity: Entity, column: Column) -> str | None:
    if entity.parent and not entity.endpoint:
        return "The parent's list would keep these values. Remove 'land', and leave them out at the source."
    if column.path:
        return "The outer column would keep these values. Put 'land' on that column."
    if entity.load.cursor and entity.bronze_name(entity.load.cursor) == column.name:
        return "The cursor's values are needed to read on. Remove 'land'."
    if column.land == "hash" and column.type != "string":
        return f"A hash is text. Set the 'type' of '{column.name}' to string."
    if column.land == "drop" and column.name in entity.primary_key:
        return "Rows are told apart by their key. Use 'land: hash'."
    keys = ["allowed_values", "pattern", "min_length", "max_length"]
    keys += ["required", "min_distinct"] if column.land == "drop" else []
    if key := next((key for key in keys if getattr(column, key)), None):
        return f"'{key}' would judge the {'hash' if column.land == 'hash' else 'empty column'}. Remove it."
    return None


def _owner_faults(tags: dict[str, str]) -> Faults:
    if "@" in tags.get(OWNER_TAG, ""):
        message = f"'{OWNER_TAG}' reaches Gold, so it names a team. Put a person's address in 'governance.contact'."
        yield ("tags", OWNER_TAG), message


def _file_date_faults(pattern: str) -> Faults:
    parts = re.findall("%(.?)", pattern)
    if not set(parts) <= set("YymdjbBHMS") or len(set(parts)) < len(parts):
        yield ("snapshot_date_from",), "'snapshot_date_from' takes each of %Y %y %m %d %j %b %B %H %M %S at most once."


def _name_faults(entity: Entity) -> Faults:
    names: set[str] = set()
    owners: dict[str, str] = {}
    for index, column in enumerate(entity.columns):
        if not column.name:
            yield ("columns", index, "name"), "A column's name needs a letter or a digit."
        elif column.name in names:
            message = f"Two columns are named '{column.name}'. Rename one, and give its spelling in 'source_names'."
            yield ("columns", index, "name"), message
        names.add(column.name)
        for spelling in column.source_names:
            if owners.setdefault(spelling, column.name) != column.name:
                message = f"'{spelling}' is already a source name of '{owners[spelling]}'. Keep it in one column."
                yield ("columns", index, "source_names"), message
    for index, key in enumerate(entity.primary_key):
        if names and key not in names:
            yield ("primary_key", index), f"The key '{key}' is not among the columns.{did_you_mean(key, names)}"
        elif key in entity.primary_key[:index]:
            yield ("primary_key", index), f"The key names '{key}' twice. Keep one."


def _column_faults(column: Column) -> Faults:
    yield from _owner_faults(column.tags)
    data_type = column.type or ""
    for keys, fits, needed in (
        (("min", "max"), is_number(data_type) or is_time(data_type), "a number, date or timestamp"),
        (("max_age", "formats"), is_time(data_type), "a date or timestamp"),
        (("clean",), data_type in ("", "string"), "a string"),
    ):
        for key in keys:
            if getattr(column, key) not in (None, ()) and not fits:
                yield ("type",), f"'{key}' needs the 'type' of '{column.name}' to be {needed}."
    bounds = [(key, text) for key in ("min", "max") if (text := getattr(column, key)) is not None]
    unfit = [
        (key, text)
        for key, text in [*bounds, *(("allowed_values", text) for text in column.allowed_values)]
        if _comparable(data_type, text) is None
    ]
    for key, text in unfit:
        yield (key,), f"'{text[:60]}' in '{key}' is no {data_type}. Write numbers as 1234.5 and dates as 2024-12-31."
    ranges: list[tuple[str, str, Callable[[str], object]]] = [
        ("min_length", "max_length", int),
        ("min_distinct", "max_distinct", int),
    ]
    if not unfit:
        ranges.append(("min", "max", lambda text: _comparable(data_type, text)))
    for low_key, high_key, read in ranges:
        low, high = getattr(column, low_key), getattr(column, high_key)
        if low is not None and high is not None and read(low) > read(high):  # type: ignore[operator]
            yield (low_key,), f"'{low_key}' is above '{high_key}'. Swap them."
    if column.pattern:
        try:
            check_pattern(column.pattern)
        except RuleError as error:
            yield ("pattern",), str(error)


def _comparable(data_type: str, text: str) -> object:
    """`text` as a value of the type, or None when it is not one."""
    try:
        if is_number(data_type):
            return Decimal(text) if re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,3})?", text) else None
        if is_time(data_type) and not re.match(r"\d{4}-\d\d-\d\d", text):
            return None
        if data_type == "timestamp":
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if data_type == "boolean":
            return text if text.lower() in ("true", "false") else None
        return date.fromisoformat(text) if data_type == "date" else text
    except ValueError:
        return None


def _rule_faults(entity: Entity) -> Faults:
    names: set[str] = set()
    for key, scope in _RULE_SCOPES.items():
        for index, rule in enumerate(getattr(entity, key)):
            if not _RULE_NAME.fullmatch(rule.name):
                yield (key, index, "name"), "A rule's name starts with a letter, and has only letters, digits and _."
            elif rule.name in names:
                yield (key, index, "name"), f"Two rules are named '{rule.name}'. Rename one."
            names.add(rule.name)
            yield from _expression_faults(entity, rule.expression, (key, index, "expression"), scope)
    if entity.load.deletes and entity.load.deletes.when:
        yield from _expression_faults(entity, entity.load.deletes.when, ("load", "deletes", "when"))


def _expression_faults(entity: Entity, expression: str, path: KeyPath, scope: Scope = "row") -> Faults:
    try:
        check_rule(expression, tuple((column.name, column.type) for column in entity.columns), scope)
    except RuleError as error:
        yield path, str(error)

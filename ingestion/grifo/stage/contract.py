"""An entity's contract as SQL: one condition for each way in which a row can break it."""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Struct

from grifo.config.entity import Column, Entity
from grifo.config.pii import personal_columns
from grifo.config.row_rules import compile_rule
from grifo.core.sql import identifier, literal
from grifo.core.types import is_number
from grifo.core.wording import span
from grifo.journal.records import LandedColumn


class Check(Struct, frozen=True):
    """`broken` is true for a row that fails. It is empty for a check that needs other rows, or that no row can fail.

    `complaint` finishes the sentence "So many rows …".
    """

    name: str
    type: str
    broken: str
    complaint: str
    column: str | None = None
    tolerance: float = 0.0
    reads: frozenset[str] = frozenset()


def row_checks(entity: Entity, moment: datetime, rescuable: Set[str]) -> list[Check]:
    """`moment` is when the batch was extracted, so that a release or a replay judges age as the first load did.

    Only the `rescuable` columns can have a value in `_rescued`.
    """
    checks = [
        Check(f"{column.name}.{kind}", kind, broken, complaint, column.name, column.tolerance, frozenset([column.name]))
        for column in entity.columns
        for kind, broken, complaint in _column_conditions(column, moment, ZoneInfo(entity.timezone), rescuable)
    ]
    key = [entity.column(name) or Column(name) for name in entity.primary_key]
    if key and not any(column.required for column in key):
        broken = " and ".join(_is_blank(column.name, rescuable) for column in key)
        tolerance = max(column.tolerance for column in key)
        checks.append(Check("_key.required", "required", broken, "have no key", None, tolerance))
    for rule in entity.rules:
        compiled = compile_rule(rule.expression, moment)
        # A null passes, as in CHECK. A row on which the rule raises an error does not.
        broken = f"not coalesce(try(coalesce({compiled.sql}, true)), false)"
        complaint = f"break the rule {rule.name}"
        checks.append(Check(rule.name, "rule", broken, complaint, None, rule.tolerance, compiled.columns))
    return checks


def size_checks(entity: Entity, landed: Sequence[LandedColumn]) -> Iterator[Check]:
    """For the columns that Silver reads, where the warehouse would cut a long value."""
    if not (limit := entity.max_value_bytes):
        return
    sizes = {"string": "strlen", "json": "strlen", "binary": "octet_length"}
    size_of = {column.name: sizes.get(column.type) for column in landed}
    complaint = (
        f"have a value above {limit:,} bytes, which Fabric would cut (shorten it at the source, give the column "
        "`silver: drop`, or release the batch to send those rows to the rejects)"
    )
    for column in entity.columns:
        name = column.name
        is_left_out = column.silver == "drop" if column.silver else personal_columns(entity, [name])
        if size_of.get(name) and (name in entity.primary_key or not is_left_out):
            broken = f"{size_of[name]}({identifier(name)}) > {limit}"
            yield Check(f"{name}.max_bytes", "max_bytes", broken, complaint, name, column.tolerance, frozenset([name]))


def violations_sql(checks: Sequence[Check]) -> str:
    """The names of the broken checks, or null. Those that cannot be told from one row are left out."""
    cases = [(check.broken, literal(check.name)) for check in checks if check.broken]
    if not cases:
        return "null::varchar"
    names = ", ".join(f"case when {broken} then {name} end" for broken, name in cases)
    return f"nullif(concat_ws(',', {names}), '')"


def _is_rescued(name: str) -> str:
    return f"(case when _rescued is null then false else json_exists(_rescued, {literal('/' + name)}) end)"


def _is_blank(name: str, rescuable: Set[str]) -> str:
    if name not in rescuable:
        return f"({identifier(name)} is null)"
    # A value that did not fit its type is null in Bronze. It breaks the type check, and is not also counted as blank.
    return f"(case when {identifier(name)} is null then not {_is_rescued(name)} else false end)"


def _column_conditions(
    column: Column, moment: datetime, zone: ZoneInfo, rescuable: Set[str]
) -> Iterator[tuple[str, str, str]]:
    name = identifier(column.name)
    text = name if column.type == "string" else f"{name}::varchar"
    if column.type not in (None, "string"):
        yield (
            "type",
            _is_rescued(column.name) if column.name in rescuable else "",
            f"have a value that is not a valid {column.type}",
        )
    if column.required:
        yield "required", _is_blank(column.name, rescuable), "lack this required value"
    if column.unique:
        yield "unique", "", "share their value with another row"
    if column.references:
        yield "references", "", f"have a value that is not in {column.references}"
    if column.min is not None:
        yield "min", f"{name} < {_constant(column, column.min, zone)}", "are below the declared minimum"
    if column.max is not None:
        yield "max", f"{name} > {_constant(column, column.max, zone)}", "are above the declared maximum"
    if column.allowed_values:
        allowed = ", ".join(_constant(column, value, zone) for value in column.allowed_values)
        yield (
            "allowed_values",
            f"{name if column.type else text} not in ({allowed})",
            "have a value that is not allowed",
        )
    if column.pattern:
        yield "pattern", f"not regexp_full_match({text}, {literal(column.pattern)})", "do not match the pattern"
    if column.min_length is not None:
        yield "min_length", f"length({text}) < {column.min_length}", f"are shorter than {column.min_length}"
    if column.max_length is not None:
        yield "max_length", f"length({text}) > {column.max_length}", f"are longer than {column.max_length}"
    if column.max_age is not None:
        oldest = (moment - min(column.max_age, moment - datetime(2, 1, 1, tzinfo=zone))).astimezone(zone)
        bound = oldest.date() if column.type == "date" else oldest
        yield "max_age", f"{name} < {literal(bound.isoformat())}", f"are older than {span(column.max_age)}"


def _constant(column: Column, text: str, zone: ZoneInfo) -> str:
    if column.type == "float":
        return f"{literal(text)}::double"
    if is_number(column.type or ""):
        # Validation has shown the bound to be a number. In quotes, DuckDB would round it to the column's type.
        return f"({text})"
    if column.type == "timestamp":
        moment = datetime.fromisoformat(text)
        return f"{literal((moment if moment.tzinfo else moment.replace(tzinfo=zone)).isoformat())}::timestamptz"
    return literal(text)

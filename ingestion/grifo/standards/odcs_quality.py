"""An ODCS `quality` entry as the plainest check that says the same: a column's key, a rule or a batch rule."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from grifo.config.row_rules import MAX_RULE_LENGTH
from grifo.core.sql import identifier, literal
from grifo.standards.odcs_columns import EntityDraft, column_name, pattern_of
from grifo.standards.odcs_document import ENGINE, Block, merged

_OPERATORS = {
    **{"mustBe": "=", "mustNotBe": "<>", "mustBeGreaterThan": ">", "mustBeGreaterOrEqualTo": ">="},
    **{"mustBeLessThan": "<", "mustBeLessOrEqualTo": "<=", "mustBeBetween": "between"},
    "mustNotBeBetween": "not between",
}
_METRICS_BEFORE_3_1 = {"nullCheck": "nullValues", "validValues": "invalidValues", "duplicateCount": "duplicateValues"}
_OWN_TABLE = r"\$?\{(?:object|table|model)\}"
_OWN_COLUMN = r"\$?\{(?:property|column|field)\}"


class _UnmappedError(Exception):
    pass


@dataclass(frozen=True)
class _Metric:
    """`counted` is true for each row that `aggregate` counts. The column's `keys` say that there is no such row."""

    aggregate: str
    counted: str | None = None
    keys: dict[str, Any] = field(default_factory=dict)


def add_checks(entity: EntityDraft, column: dict[str, Any] | None, owner: Block) -> None:
    for block in owner.blocks("quality"):
        try:
            _add_check(entity, column, block)
        except _UnmappedError as cause:
            block.refuse(str(cause))


def _add_check(entity: EntityDraft, column: dict[str, Any] | None, block: Block) -> None:
    kind = block.text("type") or "library"
    if kind == "custom" and block.text("engine") == ENGINE:
        keys = block.grifo_keys("implementation")
        if column:
            column.update(merged(column, keys))
        else:
            entity.add(keys)
        return
    if kind not in ("library", "sql"):
        raise _UnmappedError(f"Grifo cannot run a {kind} check")
    name = block.text("metric") or block.text("rule") or kind
    metric = (
        _query(entity, column, block) if kind == "sql" else _metric(_METRICS_BEFORE_3_1.get(name, name), column, block)
    )
    thresholds = _thresholds(block, default=bool(metric.keys))
    is_percent = (unit := block.text("unit") or "rows") in ("percent", "%") and kind == "library"
    if kind == "library" and unit != "rows" and not is_percent:
        raise _UnmappedError(f"its unit '{unit}' is neither rows nor percent")
    if (severity := block.text("severity")) not in (None, "error"):
        block.note(f"{block.label} has the severity '{severity}', but holds a batch as any other check does.")
    title = description = None
    for operator, bounds in thresholds:
        is_none = bounds[0] == 0 if operator in ("=", "<=") else operator == "<" and bounds[0] == 1 and not is_percent
        if is_none and column and metric.keys and all(column.get(key, to) == to for key, to in metric.keys.items()):
            column.update(metric.keys)
        elif name == "rowCount" and not is_percent and (volume := _volume(entity, operator, bounds)):
            entity.add({"post_ingestion_tasks": {"volume_check": volume}})
        else:
            title = title or block.text("name") or block.text("id") or f"{column['name'] if column else ''}_{name}"
            description = description or block.text("description")
            if metric.counted and (is_none or (is_percent and operator == "<=")):
                share = None if is_none else f"{bounds[0]:f}%"
                entity.add_rule("rules", title, f"not ({metric.counted})", tolerance=share, description=description)
            else:
                measure = f"100 * ({metric.aggregate}) / nullif(count(*), 0)" if is_percent else f"({metric.aggregate})"
                limit = " and ".join(f"{bound:f}" for bound in bounds)
                entity.add_rule("batch_rules", title, f"{measure} {operator} {limit}", description=description)


def _thresholds(block: Block, *, default: bool) -> list[tuple[str, list[Decimal]]]:
    """Before v3.1, a list of valid values needed no threshold."""
    found = []
    for key, operator in _OPERATORS.items():
        if key in block.left:
            texts = block.texts(key)
            if len(texts) != 1 + operator.endswith("between") or not all(re.match(r"[-+.\d]", text) for text in texts):
                raise _UnmappedError(f"its '{key}' is not {'two numbers' if 'Between' in key else 'a number'}")
            found.append((operator, [block.as_number(text, key) for text in texts]))
    if not (found or default):
        raise _UnmappedError("it has no threshold, such as 'mustBe'")
    return found or [("=", [Decimal(0)])]


def _volume(entity: EntityDraft, operator: str, bounds: list[Decimal]) -> dict[str, int] | None:
    low, high = int(bounds[0]), int(bounds[-1])
    limits = {
        **dict.fromkeys(("=", "between"), (low, high)),
        **{">": (low + 1, None), ">=": (low, None), "<": (None, high - 1), "<=": (None, high)},
    }
    if operator not in limits or [low, high] != [bounds[0], bounds[-1]]:
        return None
    volume = {key: n for key, n in zip(("min_rows", "max_rows"), limits[operator], strict=True) if n is not None}
    tasks = entity.keys.get("post_ingestion_tasks")
    return (
        None if isinstance(tasks, dict) and any(key in (tasks.get("volume_check") or ()) for key in volume) else volume
    )


def _metric(name: str, column: dict[str, Any] | None, block: Block) -> _Metric:
    arguments = block.block("arguments")
    if name == "rowCount":
        return _Metric("count(*)")
    if name == "duplicateValues" and (names := arguments.texts("properties")):
        return _Metric(f"count(*) - count(distinct row({', '.join(identifier(column_name(one)) for one in names)}))")
    if not column:
        raise _UnmappedError(f"Grifo has no metric '{name}' of a whole table")
    cell = identifier(column["name"])
    match name:
        case "duplicateValues":
            return _Metric(f"count({cell}) - count(distinct {cell})", keys={"unique": True})
        case "nullValues":
            return _counting(f"{cell} is null", {"required": True})
        case "missingValues":
            values = arguments.values("missingValues") or [None, ""]
            cases = [f"{cell}::varchar = {literal(one)}" for one in values if one is not None]
            # An empty cell lands as null.
            return _counting(" or ".join(cases if all(values) else [f"{cell} is null", *cases]), {})
        case "invalidValues":
            listed = arguments.values("validValues") or block.values("validValues")
            valid = [one for one in listed if one is not None]
            pattern = pattern_of(arguments)
            cases = [f"{cell} not in ({', '.join(map(literal, valid))})"] if valid else []
            cases += [f"not regexp_full_match({cell}::varchar, {literal(pattern)})"] if pattern else []
            if not cases:
                raise _UnmappedError("it has neither 'validValues' nor a 'pattern'")
            keys = {"allowed_values": valid, "pattern": pattern}
            return _counting(" or ".join(cases), {key: value for key, value in keys.items() if value})
    raise _UnmappedError(f"Grifo has no metric '{name}'")


def _counting(condition: str, keys: dict[str, Any]) -> _Metric:
    return _Metric(f"count(*) filter ({condition})", condition, keys)


def _query(entity: EntityDraft, column: dict[str, Any] | None, block: Block) -> _Metric:
    """Only the shape is seen to here. Validation confines the expression, as it does any batch rule."""
    query = (block.text("query") or "").strip().rstrip(";").strip()
    if column:
        query = re.sub(_OWN_COLUMN, lambda _: identifier(column["name"]), query)
    table = f"{_OWN_TABLE}|{re.escape(entity.keys['name'])}"
    if len(query) > MAX_RULE_LENGTH:
        raise _UnmappedError(f"its query has more than {MAX_RULE_LENGTH:,} characters")
    parts = re.fullmatch(rf"(?is)select\s(.+?)\sfrom\s+(?:{table})(?:\s+where\s(.+))?", query)
    if not parts or (parts[2] and not re.fullmatch(r"\s*\w+\s*\([^()]*\)\s*", parts[1])):
        raise _UnmappedError("its query is not one aggregate over its own table")
    return _Metric(f"{parts[1].strip()} filter ({parts[2].strip()})" if parts[2] else parts[1].strip())

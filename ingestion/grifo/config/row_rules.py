"""Confines a rule's SQL to its own row, and a batch rule's to its own batch, by way of DuckDB's parser."""

import json
import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, Literal

from msgspec import Struct

from grifo.core.engine import connect
from grifo.core.errors import did_you_mean
from grifo.core.sql import identifier, literal
from grifo.core.types import duckdb_type

MAX_RULE_LENGTH = 10_000

_ROW_EXPRESSIONS = {
    *("BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT", "FUNCTION"),
    *("OPERATOR", "TYPE"),
}
_CLOCKS = {
    **dict.fromkeys(("current_date", "today"), "date"),
    **dict.fromkeys(("now", "current_timestamp", "get_current_timestamp", "transaction_timestamp"), "timestamptz"),
}
_READS_THE_SESSION = re.compile(
    "current_|pg_|has_|txid_|getenv|getvariable|get_|in_search_path|json_.*serialize|version"
)
_CLOCK_AS_TEXT = re.compile(r"CAST\(' *(now|today|tomorrow|yesterday) *' AS (DATE|TIME)", re.IGNORECASE)

Scope = Literal["row", "batch"]


class RuleError(Exception):
    pass


class RowRule(Struct, frozen=True):
    """`sql` is rewritten from the syntax tree, so nothing in it can reach past its parentheses."""

    sql: str
    columns: frozenset[str]


def compile_rule(expression: str, moment: datetime, scope: Scope = "row") -> RowRule:
    """`moment` stands in for the clock, so that a replay judges a row as its first load did."""
    if len(expression) > MAX_RULE_LENGTH:
        raise RuleError(f"A rule has at most {MAX_RULE_LENGTH:,} characters. Split it.")
    tree = _parse(expression, scope)
    node = tree["statements"][0]["node"]
    columns: set[str] = set()
    try:
        node["select_list"] = _confine(node["select_list"], moment, scope, columns)
    except RecursionError:
        raise RuleError("The rule nests too deeply. Split it.") from None
    sql = _answer("select json_deserialize_sql(?)", json.dumps(tree))
    return RowRule(f"({sql.removeprefix('SELECT ')})", frozenset(columns))


@cache
def check_rule(expression: str, columns: tuple[tuple[str, str | None], ...], scope: Scope = "row") -> None:
    """`columns` are the declared names and types. Many entities often share them, and their rules."""
    declared = dict(columns)
    rule = compile_rule(expression, datetime(2000, 1, 1, tzinfo=UTC), scope)
    for name in sorted(rule.columns - declared.keys()):
        hint = did_you_mean(name, declared) or " Declare it, or put text in single quotes."
        raise RuleError(f"The rule reads '{name}', which is not among the columns.{hint}")
    # The unnest keeps the nulls from being folded away, and the rule with them.
    cells = (
        f"unnest([null::{duckdb_type(declared[name] or 'string')}]) as {identifier(name)}" for name in rule.columns
    )
    row = f"from (select {', '.join(cells) or 1})"
    is_boolean = _query(f"describe select {rule.sql} {row}")[0][1] == "BOOLEAN"
    # A batch rule must be an aggregate, and only an aggregate returns a row from an empty table.
    if scope == "batch" and not (
        is_boolean and _query(f"select count(*) from (select {rule.sql} {row} where false)")[0][0]
    ):
        raise RuleError("A batch rule must be true or false for all rows together, such as sum(debit) = sum(credit).")
    if not is_boolean:
        raise RuleError("A rule must be true or false for each row, such as amount > 0.")
    if re.search("(?i)now|today|tomorrow|yesterday", expression):
        # DuckDB reads the text in `day < 'now'` as a time, and that cast shows only in the query plan.
        plan = f"explain (format json) {_judging(rule.sql.replace('TRY_CAST(', 'CAST('), row, scope)}"
        if word := _CLOCK_AS_TEXT.search(_query(plan)[0][1]):
            raise RuleError(f"The text '{word[1]}' is not a time. Use now() or current_date, the moment of extraction.")


@cache
def check_pattern(pattern: str) -> None:
    _query(f"select regexp_full_match('', {literal(pattern)})")


def _judging(condition: str, rows: str, scope: Scope) -> str:
    return f"{rows} where {condition}" if scope == "row" else f"select count(*) {rows} having {condition}"


def _only_its_own(scope: Scope) -> str:
    return f"A rule can read nothing but its own {scope}"


def _parse(expression: str, scope: Scope) -> Any:
    tree = _syntax_tree(f"select {expression}")
    if tree["error"]:
        raise RuleError(f"This is not a SQL expression: {tree['error_message'].splitlines()[0]}.")
    bare = _bare_select()
    nodes = [statement["node"] for statement in tree["statements"]]
    extra = [key for key in bare if key != "select_list" and nodes[0].get(key) != bare[key]]
    if len(nodes) > 1 or extra or len(nodes[0]["select_list"]) > 1 or nodes[0]["select_list"][0]["alias"]:
        raise RuleError(f"{_only_its_own(scope)}: write one expression, as in a CHECK constraint.")
    return tree


def _confine(node: Any, moment: datetime, scope: Scope, columns: set[str]) -> Any:
    if isinstance(node, list):
        return [_confine(child, moment, scope, columns) for child in node]
    if not isinstance(node, dict):
        return node
    kind = node.get("class")
    if kind and kind not in _ROW_EXPRESSIONS:
        raise RuleError(f"{_only_its_own(scope)}, so it has no subquery, window, lambda, parameter or *.")
    if kind in ("COLUMN_REF", "FUNCTION"):
        name = (node.get("function_name") or ".".join(node["column_names"])).lower()
        if name in _CLOCKS:
            return _clock(moment, _CLOCKS[name])
        if kind == "COLUMN_REF":
            columns.add(name)
        elif name not in _functions(scope):
            raise RuleError(f"{_only_its_own(scope)}, and '{name}' is not a function of one {scope}.")
        elif name == "age" and not node["arguments"]:
            raise RuleError("Write age(column), which counts from the day of extraction.")
        elif name == "age" and len(node["arguments"]) == 1 and node["schema"] in ("", "main"):
            # age(x) counts from today's date. It gets the date of extraction, so that a replay gives the same answer.
            node["arguments"].insert(0, {"name": "", "expression": _clock(moment, "date")})
    return {key: _confine(child, moment, scope, columns) for key, child in node.items()}


def _clock(moment: datetime, data_type: str) -> Any:
    constant = f"select {literal(moment.isoformat())}::timestamptz::{data_type}"
    return _syntax_tree(constant)["statements"][0]["node"]["select_list"][0]


@cache
def _functions(scope: Scope) -> frozenset[str]:
    functions = _query(
        """
        select function_name from duckdb_functions() where function_type in ('scalar', 'macro', ?) group by all
        having bool_and(stability is distinct from 'VOLATILE')
            and not bool_or(coalesce(regexp_matches(macro_definition, '(?i)select|current_'), false))
        """,
        "aggregate" if scope == "batch" else "scalar",
    )
    return frozenset(name for (name,) in functions if not _READS_THE_SESSION.match(name))


@cache
def _bare_select() -> Any:
    return _syntax_tree("select 1")["statements"][0]["node"]


def _syntax_tree(sql: str) -> Any:
    try:
        return json.loads(_answer("select json_serialize_sql(?)", sql))
    except RecursionError:
        raise RuleError("The rule nests too deeply. Split it.") from None


@lru_cache(256)
def _answer(sql: str, parameter: str) -> str:
    """Every batch compiles its entity's rules again, and all but those that read the clock come out the same."""
    return str(_query(sql, parameter)[0][0])


def _query(sql: str, *parameters: str) -> list[Any]:
    # Imported here so that a project with no rule or pattern validates without starting DuckDB.
    import duckdb

    try:
        with connect() as connection:
            return connection.execute(sql, parameters).fetchall()
    except duckdb.Error as error:
        raise RuleError(f"DuckDB cannot run this: {str(error).splitlines()[0]}") from None

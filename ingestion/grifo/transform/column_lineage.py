"""Works out where each model's columns come from. It runs inside dbt, called by macros/lineage.sql after a build.

A model's lineage is that of the build which last filled it, so it stays true when only the models above it change.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grifo.core.names import stable_id
from grifo.core.sql import literal
from grifo.transform import dbt_python
from grifo.transform.dependents import EVERY_COLUMN, LINEAGE, Reads

Node = Mapping[str, Any]

_WRITES = re.compile(r"(?i)\b(update|insert|merge|alter\s+table)\b")


class Origin(NamedTuple):
    bronze_table: str
    column: str
    is_hashed: bool = False


@dataclass
class Lineage:
    """`signature` changes with the model's SQL and with the lineage of its parents. `checksum` is its file's."""

    signature: str = ""
    checksum: str = ""
    is_followed: bool = False
    columns: dict[str, set[Origin]] = field(default_factory=dict)
    conditions: set[Origin] = field(default_factory=set)


def offer_to_macros() -> None:
    dbt_python.give_to_macros("grifo_follow_columns", follow_columns)


def follow_columns(
    graph: Mapping[str, Mapping[str, Node]],
    results: Iterable[Any],
    stored: Iterable[Sequence[Any]],
    columns_of: Callable[[Node], list[str]],
    bronze_database: str,
    dialect: str,
) -> dict[str, list[str]]:
    """The `node_ids` of the models whose lineage differs from what is `stored`, and their new `rows`, as SQL."""
    nodes, before = {**graph["nodes"], **graph["sources"]}, _from_rows(stored)
    built = {result.node.unique_id: result for result in results if result.status == "success"}
    after = _Project(nodes, columns_of, bronze_database, dialect).follow(built, before, dbt_python.is_full_refresh())
    _write_reads(dbt_python.project_folder() / LINEAGE, after)
    changed = [key for key in sorted({*before, *after}) if before.get(key) != after.get(key)]
    rows = (row for key in changed if key in after for row in _rows(nodes[key], after[key]))
    values = (", ".join(literal(cell) if isinstance(cell, str) else str(cell) for cell in row) for row in rows)
    return {"node_ids": list(map(literal, changed)), "rows": [f"({row})" for row in values]}


class _Project:
    def __init__(
        self, nodes: Mapping[str, Node], columns_of: Callable[[Node], list[str]], bronze_database: str, dialect: str
    ) -> None:
        self._nodes, self._columns_of, self._dialect = nodes, columns_of, dialect
        self._bronze = {
            key for key, node in nodes.items() if key.startswith("source.") and node["database"] == bronze_database
        }
        self._models: dict[str, Lineage] = {}
        self._inputs: dict[str, Lineage] = {}
        parents = {key: _parents(node) for key, node in nodes.items() if key.startswith(("model.", "snapshot."))}
        self._order = [key for key in TopologicalSorter(parents).static_order() if key in parents]
        self._below_bronze = set(self._bronze)
        for key in self._order:
            if self._below_bronze.intersection(parents[key]):
                self._below_bronze.add(key)
        self._places = {_place(nodes[key])[1:] for key in self._below_bronze}

    def follow(self, built: Mapping[str, Any], before: Mapping[str, Lineage], is_refresh: bool) -> dict[str, Lineage]:
        for key in self._order:
            node, last, result = self._nodes[key], before.get(key), built.get(key)
            kind = node["config"]["materialized"]
            if key not in self._below_bronze and not any(parent in self._models for parent in _parents(node)):
                # It can still name such a table without ref().
                if self._names_rows(result.node.compiled_code) if result else last:
                    self._models[key] = Lineage()
            elif kind == "ephemeral":
                self._models[key] = Lineage(checksum=node["checksum"]["checksum"], is_followed=True)
            elif kind == "grifo_silver":
                is_rebuilt = result and result.adapter_response.get("code") == "REBUILT"
                self._models[key] = last if last and last.is_followed and not is_rebuilt else self._of_silver(node)
            elif result:
                keeps_rows = kind == "snapshot" or (kind not in ("table", "view") and not is_refresh)
                if kind == "incremental" and node["config"].get("full_refresh") is not None:
                    keeps_rows = not node["config"]["full_refresh"]
                self._models[key] = self._of_model(node, result.node.compiled_code, last, keeps_rows)
            elif kind == "view" and any(
                _differ(self._models.get(one), before.get(one)) for one in self._tables_of(node)
            ):
                # It shows what its parents hold now.
                self._models[key] = Lineage()
            else:
                self._models[key] = last or Lineage()
        return self._models

    def _names_rows(self, sql: str) -> bool:
        plain = re.sub(r'["\[\]]', "", sql.lower())
        pairs = re.findall(r"(?=\b(\w+)\.(\w+))", plain)
        return "bronze/tables/" in plain or "bronze/files/raw" in plain or not self._places.isdisjoint(pairs)

    def _of_silver(self, node: Node) -> Lineage:
        schema, table = node["sources"][0]
        main = self._nodes.get(f"model.{node['package_name']}.{schema}__{table}", node)
        if not (contract := node["config"]["meta"].get("grifo") or main["config"]["meta"].get("grifo")):
            return Lineage()
        hashed = {one["name"] for one in contract["columns"] if one.get("silver") == "hash" or "is_landed_hash" in one}
        names, cursor = self._columns_of(node), [contract["cursor"]] if "cursor" in contract else []
        withheld = {one["name"] for one in contract["columns"]}.difference(names) | hashed
        times = [name for name in cursor if name not in withheld]
        made_of = {"_cursor": times, "_valid_from": times, "_valid_to": times, "_generation": [EVERY_COLUMN]}
        made_of |= {one["name"]: [one["name"]] for one in contract["columns"]}
        columns = {
            name: {Origin(f"{schema}.{table}", source, source in hashed) for source in made_of.get(name, ())}
            for name in names
        }
        if "_key" in columns and set(contract["key"]) <= columns.keys():
            columns["_key"] = {Origin(f"{schema}.{table}", name, is_hashed=True) for name in contract["key"]}
        return Lineage(is_followed=bool(names), columns=columns)

    def _tables_of(self, node: Node) -> Iterator[str]:
        """Its parents. dbt has put the SQL of an ephemeral one into the model's own."""
        for key in _parents(node):
            if parent := self._nodes.get(key):
                yield from self._tables_of(parent) if parent["config"].get("materialized") == "ephemeral" else [key]

    def _input(self, key: str) -> Lineage:
        """Of a parent, which may be Bronze, or a table that has nothing from it."""
        if key not in self._models and key not in self._inputs:
            columns: dict[str, set[Origin]] = {name: set() for name in self._columns_of(self._nodes[key])}
            for name in columns if key in self._bronze else ():
                if name in ("_rescued", "_generation") or not name.startswith("_"):
                    source = EVERY_COLUMN if name == "_generation" else name
                    columns[name].add(Origin(".".join(_place(self._nodes[key])[1:]), source))
            self._inputs[key] = Lineage(is_followed=bool(columns), columns=columns)
        return self._models.get(key) or self._inputs[key]

    def _of_model(self, node: Node, sql: str, last: Lineage | None, keeps_rows: bool) -> Lineage:
        parents = {key: self._input(key) for key in sorted(self._tables_of(node))}
        hooks = " ".join(hook["sql"] for hook in node["config"].get("post-hook", ()))
        checksum, inputs = node["checksum"]["checksum"], (list(_rows(node, parent)) for parent in parents.values())
        unknown = Lineage(stable_id(sql, checksum, hooks, keeps_rows, *inputs), checksum)
        if last and last.signature == unknown.signature:
            return last
        earlier = last if keeps_rows and last and last.signature else Lineage(is_followed=True)
        if not all(one.is_followed for one in (earlier, *parents.values())) or _WRITES.search(hooks):
            return unknown
        from grifo.transform.sql_lineage import QueryLineage

        names = self._columns_of(node)
        tables = {_place(self._nodes[key]): parent.columns for key, parent in parents.items()}
        tables[_place(node)] = {name: earlier.columns.get(name, set()) for name in names}
        try:
            query = QueryLineage(
                sql, self._dialect, {at: {n.lower(): v for n, v in table.items()} for at, table in tables.items()}
            )
            if node["config"]["materialized"] in ("table", "view"):
                columns = dict(zip(names, (origins for _, origins in query.columns), strict=True))
            else:
                # Its earlier rows and columns stay. One of which nothing is known makes the model unknown.
                known = {name.lower(): origins for name, origins in earlier.columns.items()}
                known |= {name.lower(): set() for name in names if name.lower().startswith("dbt_")}
                known |= {name: origins | known.get(name, set()) for name, origins in query.columns}
                columns = {name: known[name.lower()] for name in names}
        # sqlglot fails in many ways on SQL that it does not know, and none of them may fail a build.
        except Exception:
            return unknown
        conditions = query.conditions.union(*(parent.conditions for parent in parents.values()))
        return replace(unknown, is_followed=True, columns=columns, conditions=conditions)


def _differ(now: Lineage | None, before: Lineage | None) -> bool:
    if not (now and before):
        return now is not before
    return (now.is_followed, now.columns, now.conditions) != (before.is_followed, before.columns, before.conditions)


def _parents(node: Node) -> list[str]:
    return list(node.get("depends_on", {}).get("nodes", ()))


def _place(node: Node) -> tuple[str, ...]:
    return tuple(
        str(part).lower() for part in (node["database"], node["schema"], node.get("alias") or node["identifier"])
    )


def _rows(node: Node, lineage: Lineage) -> Iterator[tuple[object, ...]]:
    """As the macro `lineage_log_columns` lists them. The conditions have the position 0, and no column."""
    model = (node["unique_id"], node["name"], lineage.signature, lineage.checksum, int(lineage.is_followed))
    for position, (name, origins) in enumerate([("", lineage.conditions), *lineage.columns.items()]):
        for origin in sorted(origins) or [Origin("", "")]:
            yield *model, position, name, origin.bronze_table, origin.column, int(origin.is_hashed)


def _from_rows(rows: Iterable[Sequence[Any]]) -> dict[str, Lineage]:
    models: dict[str, Lineage] = {}
    for key, _, signature, checksum, is_followed, position, name, table, column, is_hashed in rows:
        lineage = models.setdefault(key, Lineage(signature, checksum, bool(is_followed)))
        origins = lineage.columns.setdefault(name, set()) if position else lineage.conditions
        origins.update([Origin(table, column, bool(is_hashed))] if table else [])
    return models


def _write_reads(file: Path, models: Mapping[str, Lineage]) -> None:
    """For `explain`, alerts and `plan`, which open no warehouse."""
    reads = {
        key: Reads(one.checksum, {origin[:2] for origin in one.conditions.union(*one.columns.values())})
        for key, one in models.items()
        if one.is_followed
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgspec.json.encode(reads))

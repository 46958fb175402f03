"""Writes the Gold star as a Direct Lake semantic model, in TMDL."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from grifo.fabric.star import Column, Table

# fabric-cicd replaces these for each environment: see parameter.yml.
WORKSPACE_PLACEHOLDER = "11111111-1111-1111-1111-111111111111"
WAREHOUSE_PLACEHOLDER = "22222222-2222-2222-2222-222222222222"

# The ending of a count's twin for cards, which would show "(Blank)". In a table, zeros would add rows.
OR_ZERO = " or 0"

_COUNT = "#,0"
_SORTED_BY = {("Dates", "month_name"): "month_number", ("Dates", "weekday_name"): "weekday_number"}


class Measure(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    dax: str
    description: str
    format: str = _COUNT


def read_measures() -> dict[str, dict[str, Measure]]:
    """By table and name."""
    content = Path(__file__).with_name("measures.yml").read_bytes()
    tables = msgspec.yaml.decode(content, type=dict[str, dict[str, Measure]])
    for measures in tables.values():
        counts = {name: measure for name, measure in measures.items() if measure.format == _COUNT}
        measures |= {name + OR_ZERO: Measure(f"COALESCE([{name}], 0)", one.description) for name, one in counts.items()}
    return tables


def semantic_model_files(tables: list[Table], schema: str) -> dict[str, str]:
    measures = read_measures()
    parts = {
        "database": iter(["database", "\tcompatibilityLevel: 1702"]),
        "model": _model(tables),
        "expressions": _expressions(),
        "relationships": _relationships(tables),
        **{f"tables/{table.name}": _table(table, schema, measures.get(table.name, {})) for table in tables},
    }
    return {f"definition/{name}.tmdl": "\n".join(lines).rstrip() + "\n" for name, lines in parts.items()}


def _model(tables: list[Table]) -> Iterator[str]:
    yield "model Model"
    yield "\tculture: en-US"
    yield "\tdefaultPowerBIDataSourceVersion: powerBI_V3"
    # An average of scores, which Power BI would offer, gives a small batch the weight of a large one.
    yield "\tdiscourageImplicitMeasures\n"
    yield from (f"ref table {_name(table.name)}" for table in tables)


def _expressions() -> Iterator[str]:
    address = f"https://onelake.dfs.fabric.microsoft.com/{WORKSPACE_PLACEHOLDER}/{WAREHOUSE_PLACEHOLDER}"
    yield "expression Gold ="
    yield "\t\tlet"
    yield f'\t\t    Source = AzureStorage.DataLake("{address}", [HierarchicalNavigation=true])'
    yield "\t\tin"
    yield "\t\t    Source"


def _relationships(tables: list[Table]) -> Iterator[str]:
    names = {table.model: table.name for table in tables}
    for table in tables:
        for key, (dimension, column) in table.dimensions.items():
            yield f"relationship {_name(f'{table.name}_{key}')}"
            yield f"\tfromColumn: {_name(table.name)}.{_name(key)}"
            yield f"\ttoColumn: {_name(names[dimension])}.{_name(column)}\n"


def _table(table: Table, schema: str, measures: dict[str, Measure]) -> Iterator[str]:
    yield from _described("", table.description, f"table {_name(table.name)}")
    yield f"\tsourceLineageTag: [{schema}].[{table.relation}]\n"
    for name, measure in measures.items():
        yield from _described("\t", measure.description, f"measure {_name(name)} =")
        yield from (f"\t\t\t{line}" for line in measure.dax.splitlines())
        if name.endswith(OR_ZERO):
            yield "\t\tisHidden"
        yield f"\t\tformatString: {measure.format}\n"
    for column in table.columns:
        yield from _column(table, column)
    yield f"\tpartition {_name(table.name)} = entity"
    yield "\t\tmode: directLake"
    yield "\t\tsource"
    yield f"\t\t\tentityName: {table.relation}"
    yield f"\t\t\tschemaName: {schema}"
    yield "\t\t\texpressionSource: Gold"


def _column(table: Table, column: Column) -> Iterator[str]:
    yield from _described("\t", column.description, f"column {_name(column.name)}")
    yield f"\t\tdataType: {column.data_type}"
    if column.data_type == "dateTime":
        yield f"\t\tformatString: {'yyyy-mm-dd' if column.is_date else 'yyyy-mm-dd hh:nn'}"
    # A filter on a fact's own copy of a key would miss the other facts.
    if column.name in table.dimensions:
        yield "\t\tisHidden"
    if order := _SORTED_BY.get((table.name, column.name)):
        yield f"\t\tsortByColumn: {order}"
    yield "\t\tsummarizeBy: none"
    yield f"\t\tsourceLineageTag: {column.name}"
    yield f"\t\tsourceColumn: {column.name}\n"


def _described(indent: str, description: str, declaration: str) -> Iterator[str]:
    if words := description.split():
        yield f"{indent}/// {' '.join(words)}"
    yield indent + declaration


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else "'" + name.replace("'", "''") + "'"

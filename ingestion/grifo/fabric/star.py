"""The Gold star, as dbt's YAML declares it. Contracts are enforced, so the tables have exactly these columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from grifo.core.errors import UsageError
from grifo.transform.dbt_project import is_adopted
from grifo.transform.package import package_folder, shipped

_TYPES = {
    "varchar|char|text|string": "string",
    "boolean|bit": "boolean",
    "smallint|integer|int|bigint": "int64",
    "float|double|real|decimal|numeric": "double",
    "date|timestamp|datetime2": "dateTime",
}


@dataclass(frozen=True)
class Column:
    """`data_type` is Power BI's."""

    name: str
    data_type: str
    is_date: bool
    description: str


@dataclass(frozen=True)
class Table:
    """`dimensions` has, for each key, the dbt model and the column that it points to."""

    model: str
    relation: str
    description: str
    columns: tuple[Column, ...]
    dimensions: dict[str, tuple[str, str]]

    @property
    def name(self) -> str:
        """fct_quality_metrics gives QualityMetrics."""
        return "".join(word.capitalize() for word in re.sub("^(dim|fct)_", "", self.model).split("_"))


def read_star(root: Path) -> list[Table]:
    """Grifo's Gold models, and those that a project from `grifo init` adds in its own models/gold."""
    has_additions = package_folder(root) and not is_adopted(root)
    folders = [shipped("models/gold"), *([root / "models" / "gold"] if has_additions else [])]
    tables: dict[str, Table] = {}
    for file in (file for folder in folders for file in sorted(folder.rglob("*.y*ml"))):
        for table in _tables(file):
            if (other := tables.setdefault(table.name, table)) is not table:
                message = f"{other.model} and {table.model} would both be '{table.name}' in Power BI. Rename one."
                raise UsageError(message, place=file.name)
    keys = {(table.model, column.name) for table in tables.values() for column in table.columns}
    for table in tables.values():
        for key, (dimension, column) in table.dimensions.items():
            if not {(table.model, key), (dimension, column)} <= keys:
                raise UsageError(f"{table.model} is related to {dimension} by '{key}'. Declare that column in both.")
    return sorted(tables.values(), key=lambda table: table.name)


def _tables(file: Path) -> Iterator[Table]:
    try:
        for model in (yaml.safe_load(file.read_bytes()) or {}).get("models") or []:
            tests = [test for test in model.get("data_tests") or [] if isinstance(test, dict)]
            held = [test["grifo.relationships_hold"] for test in tests if "grifo.relationships_hold" in test]
            yield Table(
                model["name"],
                model.get("config", {}).get("alias") or model["name"],
                model.get("description") or "",
                tuple(_column(column, file) for column in model["columns"]),
                {key: _target(key, name) for test in held for key, name in test["arguments"]["dimensions"].items()},
            )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        message = "Each Gold model needs a 'name', and 'columns' with a 'data_type'. `dbt parse` shows other faults."
        raise UsageError(message, place=file.name) from None


def _target(key: str, name: str) -> tuple[str, str]:
    dimension, _, column = name.partition(".")
    return dimension, column or key


def _column(column: dict[str, Any], file: Path) -> Column:
    declared = column["data_type"].partition("(")[0].strip().lower()
    for pattern, data_type in _TYPES.items():
        if re.fullmatch(pattern, declared):
            return Column(column["name"], data_type, declared == "date", column.get("description") or "")
    raise UsageError(f"Direct Lake cannot read '{column['name']}', of type {declared}. Cast it.", place=file.name)

"""Writes what derives from the declared tables: their dbt sources, and their part of docs/tables.md."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import yaml

from grifo.lake.tables import COMMON, Table

ROOT = Path(__file__).parents[1]
NOTICE = "Written by `make references` from ingestion/grifo/lake/tables.py."
SCHEMAS = {
    "control": "What Grifo did. Append-only Delta tables in the metadata lakehouse, which hold no row value.",
    "catalog": "What Grifo holds and how it is configured. A side effect of loading, never edited by hand.",
}
DATABASE = (
    "{{ env_var('GRIFO_FABRIC_METADATA_LAKEHOUSE', 'metadata') if target.type == 'fabric' else 'lake_metadata' }}"
)
# Every run writes these. The others are rightly quiet while nothing changes.
ALWAYS_WRITTEN = ("control.pipeline_log", "control.activity_log")
DAILY = {"warn_after": {"count": 26, "period": "hour"}, "error_after": {"count": 3, "period": "day"}}


def references() -> dict[Path, str]:
    page = ROOT / "docs/tables.md"
    by_hand = page.read_text(encoding="utf-8").partition("<!--")[0]
    sources = yaml.safe_dump(
        {"sources": list(map(_source, SCHEMAS))}, sort_keys=False, width=1000, default_flow_style=None
    )
    return {
        ROOT / "models/staging/_sources.yml": f"# {NOTICE}\n{sources}",
        page: f"{by_hand}<!-- {NOTICE} -->\n\n" + "\n\n".join(_sections()) + "\n",
    }


def _tables(schema: str) -> list[type[Table]]:
    return [table for table in Table.__subclasses__() if table.name.startswith(f"{schema}.")]


def _meaning(column: Any) -> str:
    return str(get_args(column)[1])


def _source(schema: str) -> dict[str, Any]:
    tables = [
        {"name": table.name.partition(".")[2], "description": " ".join(str(inspect.getdoc(table)).split())}
        | ({"config": {"freshness": DAILY}} if table.name in ALWAYS_WRITTEN else {})
        | {
            "columns": [
                {"name": name, "description": re.sub(r"\[(.*)]\(.*\)", r"\1", _meaning(column))}
                for name, column in table.columns().items()
            ]
        }
        for table in _tables(schema)
    ]
    about = {"name": schema, "description": SCHEMAS[schema], "database": DATABASE}
    return about | {"config": {"loaded_at_field": "load_date_utc"}, "tables": tables}


def _sections() -> Iterator[str]:
    tables = [table for schema in SCHEMAS for table in _tables(schema)]
    yield _rows({name: column for table in tables for name, column in table.columns().items() if column in COMMON})
    for table in tables:
        own = {name: column for name, column in table.columns().items() if column not in COMMON}
        shared = ", ".join(f"`{name}`" for name in table.__annotations__ if name not in own)
        yield f"## {table.name}\n\n{inspect.getdoc(table)}\n\n{_rows(own)}\n| {shared} | As above |"


def _rows(columns: dict[str, Any]) -> str:
    by_meaning = defaultdict(list)
    for name, column in columns.items():
        by_meaning[_meaning(column)].append(f"`{name}`")
    lines = (f"| {', '.join(names)} | {meaning} |" for meaning, names in by_meaning.items())
    return "\n".join(["| Columns | Meaning |", "|---|---|", *lines])


if __name__ == "__main__":
    for path, text in references().items():
        path.write_text(text, encoding="utf-8")

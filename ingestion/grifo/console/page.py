"""Puts the data, the scripts and the styles into one file that cannot reach the network."""

import base64
import gzip
import hashlib
from collections.abc import Mapping
from pathlib import Path
from string import Template

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from markdown_it import MarkdownIt

from grifo.transform.package import shipped

_WEB = Path(__file__).parent / "web"
_STYLES = ("theme", "layout", "parts", "tables", "dialog")
# They share one scope, and each may use those before it.
_SCRIPTS = (
    *("dom", "format", "gold", "address", "scope", "findings", "parts", "table", "charts", "dialog"),
    *("views/attention", "views/overview", "views/operations", "views/quality", "views/schema", "views/governance"),
    *("views/columns", "views/entity", "filters", "app"),
)
# These have a row for each day, which makes hundreds of thousands.
_COUNT_TABLES = ("days", "quality", "column_days")
_KEYS = ("entity_key", "column_name", "date_key")


def render_page(tables: Mapping[str, pa.Table], environment: str) -> str:
    """The data travels as base64, so no name in it can be read as markup."""
    counts = {name: _count_table(tables[name]) for name in _COUNT_TABLES}
    data = {
        "environment": environment,
        "tables": {
            name: {key: _column(table[key]) for key in table.column_names}
            for name, table in tables.items()
            if name not in counts
        },
        "counts": {name: layout for name, (layout, _) in counts.items()},
    }
    library = _source("chart.js/chart.umd.min.js")
    script = "\n".join(['"use strict";', *(_source(f"scripts/{name}.js") for name in _SCRIPTS)])
    return Template(_source("index.html")).substitute(
        script_hashes=" ".join(f"'sha256-{_base64(hashlib.sha256(s.encode()).digest())}'" for s in (library, script)),
        styles="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        data=_packed(msgspec.json.encode(data)),
        **{name: _packed(planes) for name, (_, planes) in counts.items()},
        runbooks=runbook_templates(),
        library=library,
        script=script,
    )


def _column(column: pa.ChunkedArray) -> object:
    """Times become milliseconds since 1970. A text is stored once, however many rows have it."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        encoded = pc.dictionary_encode(column.combine_chunks())
        return {"texts": encoded.dictionary.to_pylist(), "indexes": encoded.indices.to_pylist()}
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.timestamp("ms"), safe=False)
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(pa.int64())
    return column.to_pylist()


def _count_table(table: pa.Table) -> tuple[dict[str, object], bytes]:
    """Its layout, and its numbers less their column's least: every row's lowest byte, then every row's next.

    That packs far better than JSON, and needs no parsing. A null counts as 0, and a key as its place in `distinct`.
    """
    columns, planes = dict[str, object](), list[bytes]()
    for name in table.column_names:
        column, distinct = table[name].combine_chunks(), None
        if name in _KEYS:
            encoded = pc.dictionary_encode(column)
            column, distinct = encoded.indices, encoded.dictionary.to_pylist()
        numbers = column.cast(pa.int64()).fill_null(0)
        least, most = pc.min(numbers).as_py() or 0, pc.max(numbers).as_py() or 0
        width = ((most - least).bit_length() + 7) // 8
        if width:
            little_endian = pc.subtract(numbers, least).buffers()[1].to_pybytes()
            planes += (little_endian[byte : 8 * len(numbers) : 8] for byte in range(width))
        columns[name] = {"least": least, "width": width, "distinct": distinct}
    return {"length": table.num_rows, "columns": columns}, b"".join(planes)


def _packed(content: bytes) -> str:
    return _base64(gzip.compress(content, compresslevel=6, mtime=0))


def _source(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def runbook_templates() -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return "\n".join(
        f'<template id="runbook-{page.stem}">{markdown.render(page.read_text(encoding="utf-8"))}</template>'
        for page in sorted(shipped("docs/runbooks").glob("*-*.md"))
    )

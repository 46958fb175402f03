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

from grifo.console.runbooks import runbook_templates

_WEB = Path(__file__).parent / "web"
_STYLES = ("theme", "layout", "parts", "tables", "dialog")
# They share one scope, and each may use those before it.
_SCRIPTS = (
    *("dom", "format", "gold", "address", "scope", "findings", "parts", "table", "charts", "dialog"),
    *("views/attention", "views/overview", "views/operations", "views/quality", "views/schema", "views/governance"),
    *("views/columns", "views/entity", "filters", "app"),
)


def render_page(tables: Mapping[str, pa.Table], environment: str, is_default_environment: bool) -> str:
    """The data travels as base64, so no name in it can be read as markup."""
    columns = {name: {key: _column(table[key]) for key in table.column_names} for name, table in tables.items()}
    # Only an entity's page needs it, so the others do not wait for it to be unpacked.
    column_days = columns.pop("column_days")
    data = {
        "environment": environment,
        "is_default_environment": is_default_environment,
        "tables": columns,
    }
    library = _source("chart.js/chart.umd.min.js")
    script = "\n".join(['"use strict";', *(_source(f"scripts/{name}.js") for name in _SCRIPTS)])
    return Template(_source("index.html")).substitute(
        script_hashes=" ".join(f"'sha256-{_base64(hashlib.sha256(s.encode()).digest())}'" for s in (library, script)),
        styles="\n".join(_source(f"styles/{name}.css") for name in _STYLES),
        data=_packed(data),
        column_days=_packed(column_days),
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


def _packed(data: object) -> str:
    return _base64(gzip.compress(msgspec.json.encode(data), compresslevel=6, mtime=0))


def _source(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()

"""What each source type needs, and which keys mean nothing to it."""

from collections.abc import Iterator

from grifo.config.entity import Entity, Source
from grifo.config.yaml_text import KeyPath

Faults = Iterator[tuple[KeyPath, str]]

_OWN_KEYS = {
    "file": ("path", "snapshot_date_from"),
    "relational": ("table", "query"),
    "rest": ("endpoint", "params", "pagination"),
}


def connection_faults(source: Source) -> Faults:
    connection = source.connection
    if source.source_type == "relational" and bool(connection.url) == bool(connection.odbc):
        key = "odbc" if connection.odbc else "url"
        yield ("connection", key), "A relational source needs a connection with either 'url' or 'odbc'."
    if source.source_type == "rest" and not connection.base_url:
        yield ("connection", "base_url"), "A rest source needs a connection with a 'base_url'."


def source_faults(entity: Entity) -> Faults:
    source_type = entity.source.source_type
    for other, keys in _OWN_KEYS.items():
        for key in keys:
            if other != source_type and getattr(entity, key):
                yield (key,), f"'{key}' belongs to a {other} source, and this one is {source_type}. Remove it."
    if source_type == "file" and not entity.path:
        yield ("path",), "A file entity needs a 'path', such as data/orders/*.csv."
    if source_type == "relational" and bool(entity.table) == bool(entity.query):
        yield ("table",), "A relational entity needs either a 'table' or a 'query'."
    if source_type == "rest" and not entity.endpoint:
        yield ("endpoint",), "A rest entity needs an 'endpoint', such as /orders."
    yield from _load_faults(entity)


def _load_faults(entity: Entity) -> Faults:
    load = entity.load
    if load.mode != "delta":
        for key in ("cursor", "lookback", "start", "parameter"):
            if getattr(load, key) is not None:
                yield ("load", key), f"'{key}' applies only with 'mode: delta'. Set that mode, or remove the key."
        return
    if entity.source.source_type == "file":
        yield ("load", "mode"), "Files have no cursor to read from. Use 'mode: append' with a 'primary_key'."
    if not load.cursor:
        yield ("load", "cursor"), "'mode: delta' needs a 'cursor': the column that grows when a row changes."
    if not entity.primary_key:
        yield ("primary_key",), "'mode: delta' needs a 'primary_key', to tell a changed row from a new one."

"""What each source type needs, and which keys mean nothing to it."""

import re
from collections.abc import Iterator, Mapping

from grifo.config.connection import AUTH_KEYS, PAGINATION_KEYS, SourceConnection
from grifo.config.credential import AZURE_URL, credential_faults, typed_block_faults
from grifo.config.entity import Entity, Source
from grifo.config.scalars import REFERENCE
from grifo.config.yaml_text import KeyPath
from grifo.core.cursors import CURSOR_VALUES, parse_cursor

Faults = Iterator[tuple[KeyPath, str]]

_OWN_KEYS = {
    "file": ("path", "snapshot_date_from"),
    "relational": ("table", "query"),
    "rest": ("endpoint", "params", "pagination"),
}
_CONNECTION_KEYS = {"file": ("credential",), "relational": ("url", "odbc"), "rest": ("base_url", "auth", "headers")}
_SECRET_NAME = re.compile(
    r"(^|[-_])(authorization|cookie|password|secret|sig|(api|access|auth|private|subscription)[-_]?(key|token))$"
    r"|^token$",
    re.IGNORECASE,
)


def connection_faults(source: Source) -> Faults:
    for path, message in _connection_faults(source.source_type, source.connection):
        yield ("connection", *path), message


def _connection_faults(source_type: str, connection: SourceConnection) -> Faults:
    yield from _foreign_keys(source_type, connection, _CONNECTION_KEYS)
    if source_type == "relational" and bool(connection.url) == bool(connection.odbc):
        key = "odbc" if connection.odbc else "url"
        yield (key,), "A relational source needs a connection with either 'url' or 'odbc'."
    if connection.url and not re.match(r"\$\{|postgres(ql)?(\+\w+)?://|sqlite:///", connection.url):
        yield ("url",), "'url' starts with postgresql:// or sqlite:///. For any other database, use 'odbc'."
    if source_type == "rest" and not re.match(r"\$\{|https?://", connection.base_url or ""):
        yield ("base_url",), "A rest source needs a connection with a 'base_url', such as https://api.example.com."
    if connection.auth and connection.auth.header and connection.auth.parameter:
        yield ("auth", "parameter"), "The key goes in a 'header' or in a 'parameter'. Remove one."
    if not connection.timeout:
        yield ("timeout",), "'timeout' must be above zero."
    yield from typed_block_faults("auth", connection.auth, AUTH_KEYS)
    yield from credential_faults(connection.credential)
    yield from _literal_secrets("headers", connection.headers)


def source_faults(entity: Entity) -> Faults:
    source_type = entity.source.source_type
    yield from _foreign_keys(source_type, entity, _OWN_KEYS)
    if source_type == "file" and not entity.path:
        yield ("path",), "A file entity needs a 'path', such as data/orders/*.csv."
    if entity.path and "://" in entity.path and not (AZURE_URL.fullmatch(entity.path) or entity.path[:5] == "s3://"):
        yield ("path",), "'path' is local, abfss://container@account.dfs.core.windows.net/… or s3://bucket/…."
    if source_type == "relational" and bool(entity.table) == bool(entity.query):
        yield ("table",), "A relational entity needs either a 'table' or a 'query'."
    if source_type == "rest" and not entity.endpoint:
        yield ("endpoint",), "A rest entity needs an 'endpoint', such as /orders."
    if "://" in (entity.endpoint or "").partition("?")[0]:
        yield ("endpoint",), "'endpoint' is a path below 'base_url', such as /orders."
    in_endpoint = dict(re.findall(r"[?&]([^=&]+)=([^&]*)", entity.endpoint or ""))
    for _, message in _literal_secrets("endpoint", in_endpoint):
        yield ("endpoint",), message
    yield from _literal_secrets("params", entity.params)
    yield from typed_block_faults("pagination", entity.pagination, PAGINATION_KEYS)
    yield from _load_faults(entity)


def _foreign_keys(source_type: str, block: object, own_keys: Mapping[str, tuple[str, ...]]) -> Faults:
    for other, keys in own_keys.items():
        for key in keys:
            if other != source_type and getattr(block, key):
                yield (key,), f"'{key}' belongs to a {other} source, and this one is {source_type}. Remove it."


def _literal_secrets(block: str, pairs: Mapping[str, str]) -> Faults:
    for name, value in pairs.items():
        if _SECRET_NAME.search(name) and not REFERENCE.search(value):
            yield (block, name), f"'{name}' holds a literal secret. Write a reference such as ${{API_TOKEN}}."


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
    if load.parameter and entity.source.source_type != "rest":
        yield ("load", "parameter"), "'parameter' belongs to a rest source. Remove it."
    if load.start and parse_cursor(load.start, entity.timezone) is None:
        yield ("load", "start"), f"'start' must be {CURSOR_VALUES}."

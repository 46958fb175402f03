"""What each source type needs, and which keys mean nothing to it."""

import re
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter

from grifo.config.connection import AUTH_KEYS, PAGINATION_KEYS, SourceConnection
from grifo.config.credential import AZURE_URL, credential_faults, typed_block_faults
from grifo.config.entity import Entity, Source
from grifo.config.scalars import NEVER, REFERENCE
from grifo.config.source_types import SOURCE_TYPES, SourceType
from grifo.config.yaml_text import KeyPath
from grifo.core.cursors import CURSOR_VALUES, parse_cursor

Faults = Iterator[tuple[KeyPath, str]]

_FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_BLANK_ENTITY = Entity("", Source(""))
SECRET_NAME = re.compile(
    r"(^|[-_])(authorization|cookie|password|secret|sig|(api|access|auth|private|subscription)[-_]?(key|token))$"
    r"|^token$",
    re.IGNORECASE,
)


def connection_faults(source: Source) -> Faults:
    for path, message in _connection_faults(source.source_type, source.connection):
        yield ("connection", *path), message


def _connection_faults(source_type: str, connection: SourceConnection) -> Faults:
    yield from _foreign_keys(source_type, connection, SourceConnection(), attrgetter("all_connection_keys"))
    yield from _needed_key(
        f"A {source_type} source's connection", connection, SOURCE_TYPES[source_type].connection_needs
    )
    if connection.url and not re.match(r"\$\{|postgres(ql)?(\+\w+)?://|sqlite:///", connection.url):
        yield ("url",), "'url' starts with postgresql:// or sqlite:///. For any other database, use 'odbc'."
    if connection.base_url and not re.match(r"\$\{|https?://", connection.base_url):
        yield ("base_url",), "'base_url' starts with https:// or http://."
    if connection.auth and connection.auth.header and connection.auth.parameter:
        yield ("auth", "parameter"), "The key goes in a 'header' or in a 'parameter'. Remove one."
    wants_sasl = (connection.security_protocol or "").startswith("SASL")
    if wants_sasl or connection.sasl_mechanism or connection.sasl_username or connection.sasl_password:
        for key in ("sasl_username", "sasl_password"):
            if not getattr(connection, key):
                yield (key,), f"Signing in with SASL needs '{key}'. Add it."
        if connection.security_protocol and not wants_sasl:
            yield ("security_protocol",), "With the sasl keys, 'security_protocol' is SASL_SSL or SASL_PLAINTEXT."
    if not connection.timeout:
        yield ("timeout",), "'timeout' must be above zero."
    yield from typed_block_faults("auth", connection.auth, AUTH_KEYS)
    yield from credential_faults(connection.credential)
    yield from _literal_secrets(("headers",), connection.headers)


def source_faults(entity: Entity) -> Faults:
    source_type = entity.source.source_type
    yield from _foreign_keys(source_type, entity, _BLANK_ENTITY, attrgetter("all_keys"))
    if not entity.parent:
        yield from _needed_key(f"A {source_type} entity", entity, SOURCE_TYPES[source_type].needs)
        yield from _load_faults(entity)
    if entity.path and "://" in entity.path and not (AZURE_URL.fullmatch(entity.path) or entity.path[:5] == "s3://"):
        yield ("path",), "'path' is local, abfss://container@account.dfs.core.windows.net/… or s3://bucket/…."
    if "://" in (entity.endpoint or "").partition("?")[0]:
        yield ("endpoint",), "'endpoint' is a path below 'base_url', such as /orders."
    for _, message in _literal_secrets((), query_of(entity.endpoint)):
        yield ("endpoint",), message
    yield from _literal_secrets(("params",), entity.params)
    yield from _literal_secrets(("body",), entity.body)
    for name, value in entity.params.items():
        if not isinstance(value, str) and not SOURCE_TYPES[source_type].types_params:
            yield ("params", name), f"'{name}' must be one value. If it has braces, put it in quotes."
    if entity.body is not None and (entity.method != "POST" or isinstance(entity.body, str)):
        yield ("body",), "'body' is a block of 'key: value' pairs or a list, and needs 'method: POST'."
    if entity.function and not _FUNCTION.fullmatch(entity.function):
        yield (
            ("function",),
            "'function' is a module and a name in it: sources.crm:tickets is tickets in sources/crm.py.",
        )
    yield from typed_block_faults("pagination", entity.pagination, PAGINATION_KEYS)
    yield from _topic_faults(entity) if entity.topic else ()


def _topic_faults(entity: Entity) -> Faults:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", entity.topic or ""):
        yield ("topic",), "'topic' is one name, of letters, digits and . _ - only."
    if entity.load.mode == "snapshot":
        yield ("load", "mode"), "A topic cannot be a snapshot. Use 'mode: append' with a 'primary_key'."
    if entity.format.type or entity.format.encoding:
        yield ("format",), "A message is always JSON in UTF-8. Remove 'type' and 'encoding'."
    if entity.records:
        yield ("records",), "A message is one record. For a list inside it, add an entity with this one as 'parent'."


def _foreign_keys(
    source_type: str, block: object, blank: object, keys_of: Callable[[SourceType], tuple[str, ...]]
) -> Faults:
    owners = {key: name for name, kind in reversed(SOURCE_TYPES.items()) for key in keys_of(kind)}
    for key, owner in owners.items():
        if key not in keys_of(SOURCE_TYPES[source_type]) and attrgetter(key)(block) != attrgetter(key)(blank):
            path = tuple(key.split("."))
            yield path, f"'{path[-1]}' belongs to a {owner} source, and this one is {source_type}. Remove it."


def _needed_key(subject: str, block: object, needs: Mapping[str, str]) -> Faults:
    if needs and len(given := [key for key in needs if getattr(block, key)]) != 1:
        (first, example), *others = needs.items()
        choices = "either " * bool(others) + " or ".join(f"'{key}'" for key in needs)
        yield (given[-1] if given else first,), f"{subject} needs {choices}, such as '{first}: {example}'."


def query_of(address: str | None) -> dict[str, str]:
    return dict(re.findall(r"[?&]([^=&]+)=([^&]*)", address or ""))


def named_values(block: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    members = block.items() if isinstance(block, dict) else enumerate(block) if isinstance(block, list) else ()
    for name, value in members:
        if isinstance(value, dict | list):
            yield from named_values(value, (*path, name))
        elif value is not None:
            yield (*path, name), value


def _literal_secrets(path: KeyPath, block: object) -> Faults:
    for place, value in named_values(block, path):
        if SECRET_NAME.search(str(place[-1])) and not REFERENCE.search(str(value)):
            yield place, f"'{place[-1]}' holds a literal secret. Write a reference such as ${{API_TOKEN}}."


def _load_faults(entity: Entity) -> Faults:
    load, has_cursor = entity.load, SOURCE_TYPES[entity.source.source_type].has_cursor
    if entity.topic and load.deletes:
        if load.deletes.scan_every is not None or not load.deletes.when:
            remedy = "'deletes' takes 'when', such as is_deleted, or 'when: false' for tombstones alone."
            yield ("load", "deletes"), f"A topic cannot be scanned. {remedy}"
        if not entity.primary_key:
            yield ("primary_key",), "'deletes' needs a 'primary_key', to tell which row a message deletes."
    if load.mode not in ("delta", "sync"):
        for key in (
            "cursor",
            "lookback",
            "start",
            "parameter",
            "compare_every",
            *(() if entity.topic else ("deletes",)),
        ):
            if getattr(load, key) is not None:
                remedy = "Set one, or remove the key." if has_cursor else "This source has neither. Remove it."
                yield ("load", key), f"'{key}' applies only with 'mode: delta' or 'mode: sync'. {remedy}"
        return
    if not has_cursor:
        whole = ", or 'mode: snapshot' if each delivery is the whole table" * (not entity.topic)
        yield (
            ("load", "mode"),
            f"This source has no cursor to read from. Use 'mode: append' with a 'primary_key'{whole}.",
        )
    if not load.cursor and load.mode == "delta":
        yield ("load", "cursor"), "'mode: delta' needs a 'cursor': the column that grows when a row changes."
    for key in () if load.cursor or load.mode == "delta" else ("lookback", "start", "parameter", "compare_every"):
        if getattr(load, key) is not None:
            yield ("load", key), f"'{key}' needs a 'cursor'. Add one, or remove the key: each load then compares."
    if not entity.primary_key:
        yield ("primary_key",), f"'mode: {load.mode}' needs a 'primary_key', to tell a changed row from a new one."
    if load.deletes and (load.deletes.scan_every is None) == (load.deletes.when is None):
        yield ("load", "deletes"), "'deletes' takes either 'scan_every', such as 1d, or 'when', such as is_deleted."
    if load.compare_every == NEVER and load.deletes and load.deletes.scan_every is not None:
        yield ("load", "compare_every"), "'scan_every' needs a comparison. Remove it, or 'compare_every: never'."
    if load.start and parse_cursor(load.start, entity.timezone) is None:
        yield ("load", "start"), f"'start' must be {CURSOR_VALUES}."

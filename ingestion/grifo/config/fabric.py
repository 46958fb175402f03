"""The `fabric` block of an environment."""

import re
from collections.abc import Iterator

from msgspec import Struct

from grifo.config.yaml_text import KeyPath

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

# A SQL endpoint cuts a value at 8,000 bytes, and a character has up to four. So a longer one may have been cut.
MAX_VALUE_BYTES = 7_996
MAX_TABLE_NAME = 128

# dbt puts a Warehouse's name in SQL and in a connection string, and escapes it in neither.
_ITEM_NAME = re.compile(r"\w[\w -]*")


class FabricSettings(Struct, frozen=True, omit_defaults=True):
    """Items go by their names in the workspace. With no `warehouse`, dbt stays on DuckDB.

    `endpoint` replaces the address of the REST APIs.
    """

    workspace_id: str
    warehouse: str | None = None
    gold_warehouse: str | None = None
    semantic_model: str | None = None
    kql_database: str | None = None
    endpoint: str | None = None


def fabric_faults(settings: FabricSettings | None) -> Iterator[tuple[KeyPath, str]]:
    if settings is None:
        return
    if not GUID.fullmatch(settings.workspace_id):
        yield ("fabric", "workspace_id"), "'workspace_id' is the GUID that follows /groups/ in the workspace's address."
    for key in ("warehouse", "gold_warehouse"):
        if (name := getattr(settings, key)) and (GUID.fullmatch(name) or not _ITEM_NAME.fullmatch(name)):
            yield ("fabric", key), f"'{key}' is a Warehouse's name, made of letters, digits, spaces, _ and -."
    for key in ("gold_warehouse", "semantic_model"):
        if getattr(settings, key) and not settings.warehouse:
            yield ("fabric", key), f"'{key}' needs 'warehouse'. Add it."
    if settings.endpoint and not re.fullmatch(r"(https://[\w.-]+|http://127\.0\.0\.1)(:\d+)?/?", settings.endpoint):
        yield ("fabric", "endpoint"), "'endpoint' is https:// and a host, with no path."

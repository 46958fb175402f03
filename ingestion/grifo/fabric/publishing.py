"""Waits until OneLake shows the Gold that the Warehouse has committed.

A Warehouse publishes its Delta logs in the background, table by table, and no API says when it is done. Grifo never
pauses that: a run that was killed could not resume it.
"""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from deltalake import QueryBuilder

from grifo.config.environment import Environment
from grifo.core.engine import Query
from grifo.core.errors import GrifoError
from grifo.core.retry import wait_for
from grifo.core.sql import identifier, literal
from grifo.fabric.api import Api
from grifo.fabric.warehouse import open_gold
from grifo.lake.lakehouse import DamagedTableError, Lakehouse, table_key

PUBLISHING_SECONDS = 10 * 60

_TABLES = "select name, create_date from sys.tables where schema_id = schema_id({schema})"
_STATE = "select data_lake_log_publishing_desc as publishing from sys.databases where name = db_name()"


class NotPublishedError(GrifoError):
    def __init__(self, cause: str, detail: str = "") -> None:
        message = f"Gold is built, but the semantic model cannot read it yet. {cause}"
        super().__init__(message, code="gold_not_published", detail=detail)


class _Committed(NamedTuple):
    schema: str
    name: str
    created_at: datetime
    rows: int


def await_published_gold(environment: Environment, schema: str = "gold") -> int:
    """Returns how many tables Gold has."""
    with open_gold(environment) as query:
        if query(_STATE)["publishing"].to_pylist() == ["PAUSED"]:
            raise NotPublishedError(
                "Someone has paused the Warehouse's Delta logs. In it, run "
                "`ALTER DATABASE CURRENT SET DATA_LAKE_LOG_PUBLISHING = AUTO`, and then run this again."
            )
        tables = _committed(query, schema)
    onelake, behind = _in_onelake(environment), list(tables)

    def look() -> None:
        while behind:
            _check_published(onelake, behind[-1])
            behind.pop()

    wait_for(look, busy=NotPublishedError, seconds=PUBLISHING_SECONDS)
    return len(tables)


def _committed(query: Query, schema: str) -> list[_Committed]:
    """Leaves out dbt's working copies, and names that Fabric does not promise to other engines."""
    tables = []
    for table in query(_TABLES.format(schema=literal(schema))).to_pylist():
        if re.fullmatch(r"\w+", name := table["name"], re.ASCII) and "__dbt_" not in name:
            (rows,) = query(f"select count(*) as found from {identifier(schema)}.[{name}]")["found"].to_pylist()
            # Storage tells the time in whole seconds.
            tables.append(_Committed(schema, name, table["create_date"].replace(microsecond=0, tzinfo=UTC), rows))
    return tables


def _in_onelake(environment: Environment) -> Lakehouse:
    """The Warehouse lies beside the lakehouses. An address has either names or ids, never both."""
    api = Api(environment)
    warehouse = api.item("warehouses", api.settings.gold_warehouse or api.settings.warehouse or "")
    workspace, _, lakehouse = environment.metadata.rstrip("/").rpartition("/")
    item = f"{warehouse['displayName']}.Warehouse" if lakehouse.lower().endswith(".lakehouse") else warehouse["id"]
    return Lakehouse(Path(), f"{workspace}/{item}", environment.credential)


def _check_published(onelake: Lakehouse, table: _Committed) -> None:
    """A log that is older than the table is that of the table it replaced. Both times are Fabric's own."""
    cause = (
        f"After {PUBLISHING_SECONDS // 60} minutes, OneLake does not show {table.schema}.{table.name} as the Warehouse "
        "has it. Check Fabric's status page, and run this again."
    )
    log = onelake.listing(f"{table_key(table.schema, table.name)}/_delta_log")
    if not any(entry.modified >= table.created_at.timestamp() for entry in log.values()):
        raise NotPublishedError(cause)
    try:
        rows = _published_rows(onelake, table.schema, table.name)
    except DamagedTableError as error:
        # Fabric may take up a Delta feature before delta-rs does. Then the time is all the evidence there is.
        if "Unsupported" in error.detail:
            return
        raise NotPublishedError(cause, error.detail) from None
    if rows != table.rows:
        raise NotPublishedError(cause)


def _published_rows(onelake: Lakehouse, schema: str, name: str) -> int | None:
    """By a query, since the counts in a Warehouse's log include the rows that it has deleted."""
    if not (table := onelake.table(schema, name)):
        return None
    with onelake.reading(schema, name):
        count = QueryBuilder().register("published", table).execute("select count(*) from published")
        return int(count.read_all().column(0)[0].as_py())

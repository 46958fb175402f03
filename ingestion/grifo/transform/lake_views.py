"""Shows the lake to dbt on DuckDB, as the two in-memory databases `lake_metadata` and `lake_bronze`."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from grifo.core import clock
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier
from grifo.journal.log import Journal
from grifo.lake.control import Row
from grifo.lake.delta import TableScan, arrow_schema, table_scan, table_select
from grifo.lake.lakehouse import DamagedTableError, Lake
from grifo.lake.locks import standing_rows
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES
from grifo.lake.witness import read_witness
from grifo.ledger.deliveries import DELIVERIES
from grifo.ledger.rows import checkpointed_rows

LOCK_EVENTS = "control.scheduler_locks"

_BRONZE_TABLE = re.compile(r'"lake_bronze"\."(\w+)"\."(\w+)"')
_NAMES_DELIVERIES = '"lake_metadata"."control"."deliveries"'
_UNREADABLE_FILE = re.compile(r"(?i)\.parquet|TProtocolException|snappy|decompress")
# Every Silver model queries these tables, and each of them has a small file for every run.
_ASKED_BY_SILVER = (DELIVERIES, "control.findings", "catalog.columns", "catalog.entities")


def metadata_select(connection: Connection, lake: Lake, table: str, unlogged: Iterable[Row] = ()) -> str:
    """A control or catalog table with plain UTC timestamps, as Fabric's SQL endpoint shows them.

    It also has the `unlogged` rows. They are stamped now, so a copy that a run has written comes first.
    """
    schema, name = table.split(".")
    columns = METADATA_TABLES[table]
    rows = table_select(connection, lake.metadata, schema, name, columns)
    if stamped := [row | {"load_date_utc": clock.now()} for row in unlogged]:
        connection.register(f"unlogged_{name}", pa.Table.from_pylist(stamped, arrow_schema(columns)))
        rows = f"from ({rows}) union all by name from unlogged_{name}"
    times = (f"make_timestamp(epoch_us({c})) as {c}" for c, kind in columns.items() if kind == "timestamp")
    return f"select * replace ({', '.join(times)}) from ({rows})"


class LakeViews:
    """Each table stays at the version at which it was opened, so one dbt command sees one state of the lake."""

    def __init__(self, connection: Connection, lake: Lake) -> None:
        self._connection, self._lake = connection, lake
        self._bronze: dict[tuple[str, str], TableScan] = {}
        self._lacking_control_rows: set[tuple[str, str]] = set()
        self._guard = threading.Lock()
        connection.execute("attach ':memory:' as lake_metadata; attach ':memory:' as lake_bronze")
        # The expected counts are read first, so that a run which appends meanwhile cannot make a table look short.
        self._witness = read_witness(lake.bronze)
        # Opened in the reverse of the order of writing, so that no row is seen without those written before it.
        for table in reversed(METADATA_TABLES):
            self._open_metadata(table)
        self._is_control_short = any(
            self._count(table) < self._witness[table].rows for table in _ASKED_BY_SILVER if table in self._witness
        )

    @contextmanager
    def serving(self, cursor: Connection, sql: str) -> Iterator[None]:
        """For a block that runs `sql`. A Bronze table is opened when it is first named, so Gold opens none."""
        tables = sorted(set(_BRONZE_TABLE.findall(sql)))
        try:
            for schema, name in tables:
                self._open_bronze(schema, name).register_on(cursor)
                if _NAMES_DELIVERIES in sql and (
                    self._is_control_short or (schema, name) in self._lacking_control_rows
                ):
                    raise GrifoError(
                        f"Silver of {schema}.{name} was left as it is: the control tables lack rows that they should "
                        "have. Run `grifo ingest`, which derives them again from the journal."
                    )
            yield
        except duckdb.Error as error:
            if len(tables) == 1 and _UNREADABLE_FILE.search(str(error)):
                [(schema, name)] = tables
                raise DamagedTableError(
                    self._lake.bronze, schema, name, "One of its data files is unreadable"
                ) from None
            raise

    def _open_metadata(self, table: str) -> None:
        # A run has logged the others' locks before it builds Gold.
        is_asked = table == LOCK_EVENTS and not os.environ.get("GRIFO_RUN_ID")
        unlogged = standing_rows(self._lake.bronze) if is_asked else []
        rows = metadata_select(self._connection, self._lake, table, unlogged)
        # A remote table is a scan that only this connection knows. These are small, and so are copied.
        kind = "table" if table in _ASKED_BY_SILVER or unlogged or not self._lake.metadata.folder else "view"
        self._connection.execute(f"""
            create schema if not exists lake_metadata.{table.partition(".")[0]};
            create {kind} lake_metadata.{table} as {rows}
        """)

    def _open_bronze(self, schema: str, name: str) -> TableScan:
        with self._guard:
            if (schema, name) not in self._bronze:
                scan = table_scan(self._lake.bronze, schema, name, LINEAGE_COLUMNS)
                scan.register_on(self._connection)
                self._connection.execute(f"""
                    create schema if not exists lake_bronze.{identifier(schema)};
                    create or replace view lake_bronze.{identifier(schema)}.{identifier(name)} as {scan.select}
                """)
                if DELIVERIES not in self._witness:
                    self._derive_deliveries(schema, name)
                self._bronze[schema, name] = scan
            return self._bronze[schema, name]

    def _derive_deliveries(self, schema: str, name: str) -> None:
        """Format 1 had no such table. Until the next run writes it, a build takes its rows from the journal."""
        rows = list(checkpointed_rows(Journal(self._lake.bronze, schema, name)))
        if deliveries := [row for table, row in rows if table == DELIVERIES]:
            self._connection.register("derived", pa.Table.from_pylist(deliveries))
            self._connection.execute(f"insert into lake_metadata.{DELIVERIES} by name from derived")
        for table, id_column in (("control.publications", "record_id"), ("control.findings", "finding_id")):
            ids = list({row[id_column] for own_table, row in rows if own_table == table})
            if self._count(table, f"{id_column} in (select unnest(?::varchar[]))", ids) < len(ids):
                self._lacking_control_rows.add((schema, name))

    def _count(self, table: str, condition: str = "true", *parameters: object) -> int:
        counted = self._connection.execute(f"select count(*) from lake_metadata.{table} where {condition}", parameters)
        return int(counted.fetchall()[0][0])

"""Reads what Gold's tables were last built from, which macros/gold/input_log.sql writes, and what they would be now."""

from grifo.core.names import stable_id
from grifo.core.sql import identifier
from grifo.lake.lakehouse import Lakehouse, table_key
from grifo.lake.tables import METADATA_TABLES
from grifo.transform.dbt_messages import GoldInputs
from grifo.warehouse.base import Warehouse, stored_tables, unless_empty


def gold_inputs(warehouse: Warehouse, metadata: Lakehouse) -> GoldInputs:
    seen = warehouse.rows_seen(METADATA_TABLES)
    logs = {table: metadata.listing(f"{table_key(*table.split('.'))}/_delta_log") for table in METADATA_TABLES}
    sources = {table: stable_id(seen.get(table), repr(sorted(log.items()))) for table, log in logs.items()}
    return GoldInputs(sources, _last_marks(warehouse))


def _last_marks(warehouse: Warehouse) -> dict[str, str]:
    """By node, for the tables that still exist."""
    log = (warehouse.schema("state"), "gold_inputs")
    with unless_empty():
        with warehouse.open_silver() as query:
            tables = stored_tables(query)
            rows = query(f"select * from {'.'.join(map(identifier, log))}").to_pylist() if log in tables else []
        if rows and not any(schema == warehouse.schema("gold") for schema, _ in tables):
            with warehouse.open_gold() as query:
                tables |= stored_tables(query)
        return {row["node_id"]: row["mark"] for row in rows if (row["schema_name"], row["table_name"]) in tables}
    return {}

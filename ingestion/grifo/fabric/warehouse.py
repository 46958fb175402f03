"""Reaches the environment's Fabric Warehouses: for a query, and for dbt."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import pyarrow as pa

from grifo.access.entra import entra_token
from grifo.access.redaction import redact
from grifo.config.environment import PROJECT_FILE, Environment
from grifo.core.engine import Query
from grifo.core.errors import GrifoError, UsageError
from grifo.fabric.api import Api, Json

SQL_SCOPE = "https://database.windows.net/.default"

_ACCESS_TOKEN_ATTRIBUTE = 1256
_REMEDIES = {
    "Invalid object name": "A table is missing. `grifo run` builds Gold, and `grifo doctor` checks the lakehouses.",
    "Login failed|Could not login|permission": "Give this identity the right to read the Warehouse.",
}


@contextmanager
def open_gold(environment: Environment) -> Iterator[Query]:
    """Gives a function that runs T-SQL on the Warehouse that holds the schema `gold`."""
    settings = Api(environment).settings
    with open_warehouse(environment, settings.gold_warehouse or settings.warehouse) as query:
        yield query


@contextmanager
def open_warehouse(environment: Environment, name: str | None) -> Iterator[Query]:
    warehouse = _warehouse(Api(environment), name)
    try:
        import mssql_python
    except ImportError:
        message = "The Warehouse's driver did not load. Run pip install 'grifo[fabric]'; Debian also needs libltdl7."
        raise UsageError(message, code="no_driver") from None
    token = entra_token(environment.credential, SQL_SCOPE).encode("utf-16-le")
    address = f"Server={warehouse['properties']['connectionString']};Database={warehouse['displayName']};Encrypt=yes"
    attributes: dict[int, int | str | bytes] = {_ACCESS_TOKEN_ATTRIBUTE: struct.pack("<i", len(token)) + token}
    try:
        with mssql_python.connect(address, autocommit=True, attrs_before=attributes, timeout=60) as connection:

            def query(sql: str) -> pa.Table:
                cursor = connection.cursor().execute(sql)
                return cursor.arrow() if cursor.description else pa.table({})

            yield query
    except mssql_python.Error as error:
        remedies = (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, str(error)))
        remedy = next(remedies, "Check that the capacity is running, and that port 1433 is open.")
        message = f"A query on the Warehouse '{name}' failed. {remedy}"
        raise GrifoError(message, code="warehouse_failed", detail=redact(error)) from None


def dbt_variables(api: Api, environment: Environment) -> dict[str, str]:
    """What profiles.yml and the sources need to know."""
    warehouse = _warehouse(api, api.settings.warehouse)
    gold = _warehouse(api, api.settings.gold_warehouse) if api.settings.gold_warehouse else warehouse
    return {
        "DBT_TARGET": environment.target or "fabric",
        "GRIFO_FABRIC_HOST": warehouse["properties"]["connectionString"],
        "GRIFO_FABRIC_WAREHOUSE": warehouse["displayName"],
        "GRIFO_FABRIC_GOLD_WAREHOUSE": gold["displayName"],
        "GRIFO_FABRIC_BRONZE_LAKEHOUSE": lakehouse_item(api, environment.bronze)["displayName"],
        "GRIFO_FABRIC_METADATA_LAKEHOUSE": lakehouse_item(api, environment.metadata)["displayName"],
    }


def lakehouse_item(api: Api, location: str) -> Json:
    """A OneLake URL ends with the lakehouse's id, or with its name and `.Lakehouse`."""
    last = unquote(location.rstrip("/").rpartition("/")[2])
    return api.item("lakehouses", re.sub(r"(?i)\.lakehouse$", "", last))


def _warehouse(api: Api, name: str | None) -> Json:
    if not name:
        raise UsageError("This needs 'warehouse' in the environment's 'fabric' block.", place=PROJECT_FILE)
    return api.item("warehouses", name)

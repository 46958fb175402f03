"""A Fabric Warehouse, which reads the lake through the lakehouses' SQL endpoints."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from grifo.config.environment import PROJECT_FILE, Environment
from grifo.config.project import Project
from grifo.core.engine import Query
from grifo.core.errors import UsageError
from grifo.core.sql import identifier
from grifo.fabric import checks
from grifo.fabric.api import Api
from grifo.fabric.sync import expose_lake
from grifo.fabric.warehouse import dbt_variables, lakehouse_item, open_gold, open_warehouse
from grifo.lake.lakehouse import Lake
from grifo.transform.dbt_project import is_adopted
from grifo.transform.placement import placement_of
from grifo.warehouse.base import Check, Notify, stored_tables
from grifo.warehouse.turns import lease_turn


class FabricWarehouse:
    file = None
    hash_key_place = "the Warehouse's grifo_private.hash_key"

    def __init__(self, root: Path, environment: Environment) -> None:
        self._root = root
        self._environment = environment

    @property
    def database(self) -> str:
        return str(Api(self._environment).settings.warehouse)

    def schema(self, layer: str) -> str:
        return placement_of(self._root, self._environment).schema(layer)

    def hash_key(self) -> str:
        with self.open_silver() as query:
            if ("grifo_private", "hash_key") not in stored_tables(query):
                return ""
            return str(query("select max(hash_key) as secret from grifo_private.hash_key")[0][0].as_py() or "")

    def turn(self, run_id: str, notify: Notify) -> AbstractContextManager[None]:
        if self._environment.read_only:
            # The lease is kept in the lake, and this Warehouse is one developer's own.
            return nullcontext()
        return lease_turn(Lake.of(self._root, self._environment).bronze, run_id, notify)

    def prepare(self, project: Project, notify: Notify, *, reads_bronze: bool) -> dict[str, str]:
        self._check_target()
        notify("Refreshing the SQL endpoints")
        api = Api(self._environment)
        variables = dbt_variables(api, self._environment)
        expose_lake(api, project, with_bronze=reads_bronze)
        return variables

    def _check_target(self) -> None:
        """An adopted project's profile names a Warehouse by itself."""
        environment = self._environment
        if is_adopted(self._root) and (found := placement_of(self._root, environment).database) != self.database:
            raise UsageError(
                f"The dbt target '{environment.target}' builds in '{found}', but the environment "
                f"'{environment.name}' has the Warehouse '{self.database}'. Make the two the same.",
                place=PROJECT_FILE,
            )

    def rows_seen(self, tables: Iterable[str]) -> dict[str, int]:
        lakehouse = identifier(lakehouse_item(Api(self._environment), self._environment.metadata)["displayName"])
        counts = (f"select '{table}' as name, count_big(*) as seen from {lakehouse}.{table}" for table in tables)
        with self.open_silver() as query:
            return {row["name"]: row["seen"] for row in query(" union all ".join(counts)).to_pylist()}

    def open_silver(self) -> AbstractContextManager[Query]:
        return open_warehouse(self._environment, Api(self._environment).settings.warehouse)

    def open_gold(self) -> AbstractContextManager[Query]:
        return open_gold(self._environment)

    def drop_tables(self, tables: Iterable[tuple[str, str]]) -> None:
        with self.open_silver() as query:
            for schema, name in tables:
                query(f"drop table {identifier(schema)}.{identifier(name)}")

    def checks(self, project: Project) -> Iterator[Check]:
        storage = ("bronze storage", "metadata storage")
        yield "lakehouses", partial(checks.check_lakehouses, self._environment), ("sign-in",)
        yield "warehouse", partial(checks.check_warehouses, self._environment), ("sign-in",)
        yield "endpoint sync", partial(checks.check_endpoint_sync, project), ("lakehouses", *storage)
        yield "three-part read", partial(checks.check_three_part_read, project), ("endpoint sync", "warehouse")
        yield "long text", partial(checks.check_long_text, project), ("three-part read",)

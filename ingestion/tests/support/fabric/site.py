"""Where the Warehouse suite runs: the workspace in GRIFO_TEST_WORKSPACE, or else the stand-in.

Either way it makes two lakehouses and two Warehouses of its own, touches nothing else, and deletes them at the end.
"""

import os
import uuid
from contextlib import ExitStack, contextmanager

import msgspec
import pytest
import yaml

from grifo.config.environment import Environment
from grifo.core.retry import wait_for
from grifo.fabric.api import Api
from grifo.fabric.warehouse import open_warehouse
from support.fabric import WORKSPACE, fabric_tenant
from support.workspace import load_project

REAL_WORKSPACE = os.environ.get("GRIFO_TEST_WORKSPACE")
HASH_KEY = "a secret that only this test knows"

only_on_stand_in = pytest.mark.skipif(bool(REAL_WORKSPACE), reason="It looks inside the stand-in.")

_WITH_SCHEMAS = {"enableSchemas": True}
_CASE_SENSITIVE = {"collationType": "Latin1_General_100_BIN2_UTF8"}
_ITEMS = {"bronze": "lakehouses", "metadata": "lakehouses", "warehouse": "warehouses", "gold": "warehouses"}


class Site:
    """The project's environments `prod`, on Fabric, and `local`, on DuckDB, share one lake.

    `tenant` is the stand-in, or None. `names` has the name of each item.
    """

    def __init__(self, project, tenant, names):
        self.project, self.tenant, self.names = project, tenant, names

    def open(self, warehouse="warehouse"):
        return open_warehouse(load_project(self.project.root).environment, self.names[warehouse])

    def rows(self, sql):
        with self.open() as query:
            return [tuple(row.values()) for row in query(sql).to_pylist()]


@contextmanager
def fabric_site(project, **on_stand_in):
    with ExitStack() as stack:
        tenant = None if REAL_WORKSPACE else stack.enter_context(fabric_tenant(project))
        fabric = {"workspace_id": REAL_WORKSPACE or WORKSPACE} | ({"endpoint": tenant.server.url} if tenant else {})
        credential = {"type": "notebook" if tenant else "azure_cli"}
        environment = msgspec.convert({"name": "prod", "credential": credential, "fabric": fabric}, Environment)
        prefix = f"grifo_test_{uuid.uuid4().hex[:8]}"
        names = {role: f"{prefix}_{role}" for role in _ITEMS}
        stack.callback(_delete, environment, prefix)
        ids = {role: _create(environment, kind, names[role]) for role, kind in _ITEMS.items()}
        lake = {
            role: str(project.root / f"lake/{names[role]}.Lakehouse")
            if tenant
            else f"abfss://{REAL_WORKSPACE}@onelake.dfs.fabric.microsoft.com/{ids[role]}"
            for role in ("bronze", "metadata")
        }
        fabric |= {"warehouse": names["warehouse"], "gold_warehouse": names["gold"]} | (on_stand_in if tenant else {})
        prod, local = (lake | {"credential": dict(credential)} | more for more in ({"fabric": fabric}, {}))
        project.write("grifo.yml", yaml.safe_dump({"environments": {"prod": prod, "local": local}}, sort_keys=False))
        site = Site(project, tenant, names)
        with site.open() as query:
            query("EXEC('CREATE SCHEMA [grifo_private]')")
            query("create table grifo_private.hash_key (hash_key varchar(200))")
            query(f"insert into grifo_private.hash_key values ('{HASH_KEY}')")
        yield site


def _create(environment, kind, name):
    def ready():
        item = Api(environment).item(kind, name)
        endpoint = item["properties"].get("sqlEndpointProperties") or {}
        assert kind == "warehouses" or endpoint.get("provisioningStatus") == "Success", f"{name} has no SQL endpoint."
        return item["id"]

    api, payload = Api(environment), _WITH_SCHEMAS if kind == "lakehouses" else _CASE_SENSITIVE
    api.result_of(api.post(f"{api.workspace}/{kind}", {"displayName": name, "creationPayload": payload}), name)
    return wait_for(ready, busy=AssertionError, seconds=600)


def _delete(environment, prefix):
    """By name, which also finds an item whose creation was never confirmed."""
    api = Api(environment)
    for kind in ("warehouses", "lakehouses"):
        for item in list(api.listing(f"{api.workspace}/{kind}")):
            if item["displayName"].startswith(prefix):
                api._send("DELETE", f"{api.workspace}/{kind}/{item['id']}")

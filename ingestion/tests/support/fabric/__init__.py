"""A Fabric workspace on loopback. It follows the published REST specification, and is no emulator."""

import json
import os
import re
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest
import yaml
from deltalake import DeltaTable

from grifo.access import entra
from grifo.fabric import api
from support.fabric.to_duckdb import MACROS
from support.http import Reply, http_server

WORKSPACE = "aaaaaaaa-0000-4000-8000-000000000001"
MODULES = Path(__file__).with_name("modules")


def item_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def accepted(location, **headers):
    """The real Location can name another host, which must not be sent a token."""
    return Reply(status=202, headers={"Location": f"https://elsewhere.invalid/{location}", "Retry-After": 0} | headers)


class Tenant:
    """`script(pattern, *answers)` gives the next answers to the requests that match, and repeats the last."""

    def __init__(self, project, server, folder):
        self.project, self.server, self.folder = project, server, folder
        self._scripts = []
        self._databases = {}
        self.items = {
            "lakehouses": {},
            "warehouses": {},
            "semanticModels": {"Grifo": {}},
            "kqlDatabases": {"Logs": {"queryServiceUri": server.url}},
            "dataPipelines": {"Export": {}},
            "notebooks": {"Score": {}},
        }
        for kind, names in (("warehouses", ("warehouse_db", "gold_db")), ("lakehouses", ("bronze_db", "metadata_db"))):
            for name in names:
                self._create(kind, name)
        server.answer = self._answer

    def _create(self, kind, name):
        with duckdb.connect(self.folder / f"{name}.duckdb") as database:
            database.execute("create schema dbo")
        self.set_database(name, collation="Latin1_General_100_BIN2_UTF8", publishing="AUTO", publishes=True)
        lakehouse = {"defaultSchema": "dbo", "sqlEndpointProperties": {"id": name, "provisioningStatus": "Success"}}
        self.items[kind][name] = lakehouse if kind == "lakehouses" else {"connectionString": "127.0.0.1"}

    def set_database(self, name, **settings):
        """The driver tells `collation` and `publishing`. With `publishes`, OneLake has Gold once it is listed."""
        onelake = str(self.project.root / f"lake/{name}.Warehouse")
        self._databases[name] = self._databases.get(name, {"name": name, "onelake": onelake}) | settings
        (self.folder / "databases.json").write_text(json.dumps(list(self._databases.values())))

    def configure(self, **settings):
        """The environments `prod`, on Fabric, and `local`, on DuckDB, share one lake."""
        lake = {name: str(self.project.root / "lake" / f"{name}_db.Lakehouse") for name in ("bronze", "metadata")}
        fabric = {"workspace_id": WORKSPACE, "endpoint": self.server.url} | settings
        environments = {"prod": lake | {"credential": {"type": "notebook"}, "fabric": fabric}, "local": dict(lake)}
        self.project.write("grifo.yml", yaml.safe_dump({"environments": environments}, sort_keys=False))

    def script(self, pattern, *answers):
        self._scripts.insert(0, (pattern, list(answers)))

    def calls(self, pattern):
        return [request for request in self.server.requests if re.search(pattern, f"{request.method} {request.path}")]

    def _answer(self, request):
        line = f"{request.method} {request.path}"
        for pattern, answers in self._scripts:
            if re.search(pattern, line):
                answer = answers.pop(0) if len(answers) > 1 else answers[0]
                return answer(request) if callable(answer) else answer
        if line == f"GET /v1/workspaces/{WORKSPACE}":
            return {"id": WORKSPACE, "displayName": "Data", "capacityId": item_id("capacity")}
        if found := re.fullmatch(rf"POST /v1/workspaces/{WORKSPACE}/(lakehouses|warehouses)", line):
            self._create(found[1], name := request.json["displayName"])
            return Reply({"id": item_id(name), "displayName": name}, 201)
        if found := re.fullmatch(rf"DELETE /v1/workspaces/{WORKSPACE}/(\w+)/([\w-]+)", line):
            self.items[found[1]] = {name: it for name, it in self.items[found[1]].items() if item_id(name) != found[2]}
            return {}
        if line.endswith("/roleAssignments"):
            return {"value": [{"role": "Admin"}, {"role": "Contributor"}]}
        if found := re.fullmatch(rf"GET /v1/workspaces/{WORKSPACE}/(\w+)", line):
            named = self.items[found[1]].items()
            return {"value": [{"id": item_id(n), "displayName": n, "properties": p} for n, p in named]}
        if found := re.fullmatch(rf"POST /v1/workspaces/{WORKSPACE}/sqlEndpoints/(\w+)/refreshMetadata", line):
            return {"value": [{"tableName": table, "status": "Success"} for table in self._sync(found[1])]}
        if re.fullmatch(r"GET .*/jobs/instances", line):
            return {"value": []}
        if line == f"POST /v1.0/myorg/groups/{WORKSPACE}/datasets/{item_id('Grifo')}/refreshes":
            return accepted("refreshes/refresh-1")
        if re.fullmatch(r"GET .*/refreshes", line):
            return {"value": [{"status": "Completed"}]}
        if re.fullmatch(r"GET .*/refreshes/refresh-1", line):
            return {"status": "Completed"}
        if re.fullmatch(r"POST /v1/rest/(ingest/Logs/activity_log|mgmt)", line):
            return {"Tables": [{"TableName": "Table_0", "Columns": [], "Rows": []}]}
        return Reply({"errorCode": "EntityNotFound"}, 404)

    def _sync(self, lakehouse):
        """The endpoint shows the tables as they were at its last refresh, with text cut and times in no zone."""
        tables = [log.parent for log in self.project.root.glob(f"lake/{lakehouse}.Lakehouse/Tables/*/*/_delta_log")]
        with duckdb.connect(self.folder / f"{lakehouse}.duckdb") as endpoint:
            endpoint.execute(f"set TimeZone = 'UTC'; {MACROS}")
            for folder in tables:
                rows = endpoint.from_arrow(DeltaTable(folder).to_pyarrow_dataset())
                kinds = (str(kind).removesuffix(" WITH TIME ZONE") for kind in rows.types)
                columns = ", ".join(
                    f'first_8000_bytes("{name}") as "{name}"' if kind == "VARCHAR" else f'"{name}"::{kind} as "{name}"'
                    for name, kind in zip(rows.columns, kinds, strict=True)
                )
                endpoint.execute(f"create schema if not exists {folder.parent.name}")
                endpoint.execute(
                    f"create or replace table {folder.parent.name}.{folder.name} as select {columns} from rows"
                )
        return [f"{folder.parent.name}.{folder.name}" for folder in tables]


@contextmanager
def fabric_tenant(project, **settings):
    """The stand-ins for notebookutils and the SQL driver are in force, for child processes too."""
    folder = project.root.parent / "tenant"
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch, http_server() as server:
        patch.syspath_prepend(MODULES)
        patch.setenv("PYTHONPATH", f"{MODULES}{os.pathsep}{MODULES.parents[2]}", prepend=os.pathsep)
        patch.setenv("STAND_IN_FABRIC", str(folder))
        patch.setattr(entra, "_tokens", {})
        patch.setattr(api, "SHORTEST_PAUSE", 0.005)
        patch.setattr(api, "USUAL_PAUSE", 0.005)
        tenant = Tenant(project, server, folder)
        tenant.configure(**settings)
        for name in ("mssql_python", "notebookutils"):
            patch.delitem(sys.modules, name, raising=False)
        try:
            yield tenant
        finally:
            for name in ("mssql_python", "notebookutils"):
                sys.modules.pop(name, None)


def run_notebook(source, **parameters):
    """Runs the cells as Fabric does, with `parameters` set after the parameter cell. Returns the exit value."""
    import notebookutils

    cells = re.findall(r"# (PARAMETERS )?CELL \*+\n(.*?)\n# METADATA", source, re.DOTALL)
    names = {}
    with pytest.raises(notebookutils.Exit) as ended:
        for is_parameters, code in cells:
            exec(code, names)
            names |= parameters if is_parameters else {}
    return ended.value.args[0]


@contextmanager
def notebook_machine():
    """An empty disk, on which a virtual environment is this Python. `installed` has each pip install's wheels."""
    installed, run = [], subprocess.run

    def install(command, **options):
        if command[1:3] == ["-m", "venv"]:
            python = options["cwd"] / "venv/bin/python"
            python.parent.mkdir(parents=True)
            # The stand-in driver, but not notebookutils, which only a kernel has.
            (python.parent / "mssql_python.py").symlink_to(MODULES / "mssql_python.py")
            path = os.pathsep.join(["$PYTHONPATH", str(python.parent), str(MODULES.parents[2])])
            python.write_text(f'#!/bin/sh\nPYTHONPATH="{path}" exec "{sys.executable}" "$@"\n')
            python.chmod(0o755)
        elif command[1:4] == ["-m", "pip", "install"]:
            assert "--no-index" in command
            installed.append([Path(wheel).stem for wheel in command if wheel.endswith(".whl")])
        else:
            return run(command, **options)
        return subprocess.CompletedProcess(command, 0)

    # Outside pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "run", install)
        patch.setattr(tempfile, "tempdir", folder)
        yield SimpleNamespace(folder=Path(folder), installed=installed)

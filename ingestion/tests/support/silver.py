"""Builds and reads Silver on whichever warehouse a test's project has, with one dbt process for all builds."""

import re
from contextlib import closing, contextmanager

from grifo.transform.runner import Dbt
from grifo.warehouse.base import stored_tables
from grifo.warehouse.kinds import warehouse_of
from support.workspace import load_project


class Silver:
    def __init__(self, project, dbt):
        self._project, self.dbt = project, dbt
        self._warehouse = warehouse_of(project.root, project.environment)

    def build(self, *command, select="silver", succeeds=True):
        variables = self._warehouse.prepare(self._project, print, reads_bronze=True)
        run = self.dbt.run([*(command or ["build"]), "--select", select], variables=variables)
        assert run.succeeded == succeeds and "Traceback" not in run.output, run.output
        return run

    def merged(self, run):
        """The models that took in new rows without reading all of Bronze."""
        return set(re.findall(r"silver\.(\w+) .*\[MERGED (?!0 inserted, 0 updated)", run.output))

    def values(self, table, column, schema="silver"):
        with self._warehouse.open_silver() as query:
            return query(f"select {column} from {schema}.{table}")[0].to_pylist()

    def tables(self):
        with self._warehouse.open_silver() as query:
            names = (name for schema, name in stored_tables(query) if schema == "silver")
            return {name: sorted(query(f"select * from silver.{name}").to_pylist(), key=str) for name in names}


@contextmanager
def silver_builds(workspace):
    project = load_project(workspace.root)
    with closing(Dbt(project)) as dbt:
        yield Silver(project, dbt)

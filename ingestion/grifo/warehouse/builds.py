"""Runs dbt in a warehouse, with no other build beside it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from grifo.config.project import Project
from grifo.transform.results import DbtRun
from grifo.transform.runner import Dbt
from grifo.warehouse.base import Notify, Warehouse
from grifo.warehouse.kinds import warehouse_of
from grifo.warehouse.turns import file_turn


@contextmanager
def dbt_turn(project: Project, run_id: str, notify: Notify) -> Iterator[Warehouse]:
    """No other build starts until the block has ended."""
    warehouse = warehouse_of(project.root, project.environment)
    with file_turn(project.root / "target" / "dbt", notify), warehouse.turn(run_id, notify):
        yield warehouse


@contextmanager
def built_in_turn(
    project: Project, selection: Sequence[str], run_id: str, notify: Notify, *, reads_bronze: bool
) -> Iterator[DbtRun]:
    """One `dbt build` outside a run's graph."""
    with closing(Dbt(project)) as dbt, dbt_turn(project, run_id, notify) as warehouse:
        variables = warehouse.prepare(project, notify, reads_bronze=reads_bronze)
        yield dbt.run(["build", *selection], lambda line: notify(f"dbt: {line}"), variables)

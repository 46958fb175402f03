"""The steps of a run that dbt carries out."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.config.tasks import GOLD
from grifo.core.errors import GrifoError
from grifo.core.wording import counted
from grifo.fabric.api import Api
from grifo.fabric.sync import expose_lake, refresh_semantic_model
from grifo.fabric.warehouse import dbt_variables
from grifo.ledger.runbooks import TASK_RUNBOOK
from grifo.load.run import Run
from grifo.operate.graph import Step
from grifo.operate.warehouse_turn import dbt_turn
from grifo.transform.runner import GOLD_SELECTOR, DbtRun, run_dbt
from grifo.transform.silver import write_silver


@contextmanager
def built_in_turn(
    project: Project, selection: Sequence[str], run_id: str, notify: Callable[[str], None], *, reads_bronze: bool
) -> Iterator[DbtRun]:
    """No other build starts until the block has ended."""
    with dbt_turn(project, run_id, notify):
        variables = None
        if project.environment.builds_on_fabric:
            notify("Refreshing the SQL endpoints")
            api = Api(project.environment)
            variables = dbt_variables(api, project.environment)
            expose_lake(api, project, with_bronze=reads_bronze)
        yield run_dbt(project, ["build", *selection], lambda line: notify(f"dbt: {line}"), variables)


class DbtSteps:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._failed: list[Entity] = []
        self._generating = threading.Lock()

    def leave_out(self, entity: Entity) -> None:
        """The models below an entity whose load failed keep what they had."""
        self._failed.append(entity)

    def build(self, step: Step) -> bool:
        """False when a failed load kept some models out."""
        self._follow_the_yaml(step)
        if step.name == GOLD:
            self._dbt("--select", GOLD_SELECTOR, is_gold=True)
            return True
        if step.task:
            self._dbt("--select", step.task.select or "")
            return True
        if not self._has_own_models():
            return True
        below_failures = [f"source:{e.bronze_schema}.{e.bronze_table}+" for e in self._failed if e.columns]
        for_tasks = [task.select for task in self._run.project.tasks if task.select]
        self._dbt("--exclude", " ".join([GOLD_SELECTOR, *below_failures, *for_tasks]))
        return not below_failures

    def _follow_the_yaml(self, step: Step) -> None:
        """A model that was not generated again would keep a column in Silver that the YAML now calls PII."""
        with self._generating:
            if step.name != GOLD and (rewritten := write_silver(self._run.project)):
                note = f"Silver did not match the YAML. Commit {counted(len(rewritten), 'change')} in models/silver."
                self._run.remarks.append(note)

    def _has_own_models(self) -> bool:
        """Starting dbt takes seconds, even to find that there is nothing to do."""
        root = self._run.project.root
        files = (file for folder in ("models", "seeds", "snapshots") for file in (root / folder).rglob("*.*"))
        return any(file.suffix in (".sql", ".py", ".csv") for file in files)

    def _dbt(self, *selection: str, is_gold: bool = False) -> None:
        run, environment = self._run, self._run.project.environment
        with built_in_turn(run.project, selection, run.id, run.observer.step, reads_bronze=not is_gold) as ran:
            self._log(ran)
            if not ran.succeeded:
                raise GrifoError(ran.message or "", code="dbt_failed")
            # Within the turn, or the model could take in another run's half-built Gold.
            if is_gold and environment.fabric and environment.fabric.semantic_model:
                run.observer.step("Refreshing the semantic model")
                refresh_semantic_model(environment)

    def _log(self, ran: DbtRun) -> None:
        for node in ran.nodes:
            self._run.log.activity(
                node.started_at,
                node.ended_at,
                task_name=node.name,
                activity=node.resource_type,
                layer=node.layer,
                status=node.status,
                message=node.message,
                runbook_ref=TASK_RUNBOOK if node.status in ("failed", "warned") else None,
                rows_processed=node.rows_affected,
            )

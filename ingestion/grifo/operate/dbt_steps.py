"""The steps of a run that dbt carries out."""

import threading

from grifo.config.entity import Entity
from grifo.config.tasks import GOLD, SILVER
from grifo.core.errors import GrifoError
from grifo.core.wording import counted
from grifo.fabric.sync import refresh_semantic_model
from grifo.ledger.runbooks import TASK_RUNBOOK
from grifo.operate.graph import Step
from grifo.run.run import Run
from grifo.transform.dbt_project import is_adopted
from grifo.transform.results import DbtRun
from grifo.transform.runner import ADOPTED_GOLD_SELECTOR, GOLD_SELECTOR, Dbt
from grifo.transform.silver import silver_folder, write_silver
from grifo.transform.silver_files import ADOPTED_SILVER, WHOLE_TABLE_TAG, silver_entities
from grifo.warehouse.build_log import up_to_date_models
from grifo.warehouse.builds import dbt_turn
from grifo.warehouse.gold_log import gold_inputs

# Scheduled runs skip unit tests, which data cannot change, and whole-table tests, which are slow.
_UNSCHEDULED_TESTS = f"resource_type:unit_test tag:{WHOLE_TABLE_TAG}"


class DbtSteps:
    """They share one dbt process, which starts while the loads run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._dbt = Dbt(run.project)
        self._failed: set[str] = set()
        self._generating = threading.Lock()
        self._is_adopted = is_adopted(run.project.root)
        self._gold = ADOPTED_GOLD_SELECTOR if self._is_adopted else GOLD_SELECTOR

    def close(self) -> None:
        self._dbt.close()

    def leave_out(self, entity: Entity) -> None:
        """The models below an entity whose load failed keep what they had."""
        self._failed.add(entity.id)

    def build(self, step: Step) -> bool:
        """False when a failed load kept some models out."""
        self._follow_the_yaml(step)
        if step.name == GOLD:
            self._build(step, "--select", self._gold, "--exclude", _UNSCHEDULED_TESTS)
            return True
        if step.task:
            self._build(step, "--select", step.task.select or "")
            return True
        if not self._has_own_models():
            return True
        failed = [entity for entity in silver_entities(self._run.project.entities) if entity.id in self._failed]
        below_failures = [f"source:{entity.bronze_schema}.{entity.bronze_table}+" for entity in failed]
        for_tasks = [task.select for task in self._run.project.tasks if task.select]
        left_out = [self._gold, _UNSCHEDULED_TESTS, *below_failures, *for_tasks]
        # An adopted project's other models and snapshots keep the schedule that they had.
        selected = ["--select", f"{ADOPTED_SILVER}+"] if self._is_adopted else []
        # Gold's build follows, and writes the manifest.
        self._build(step, *selected, "--exclude", " ".join(left_out), "--no-write-json")
        return not below_failures

    def _follow_the_yaml(self, step: Step) -> None:
        """A model that was not generated again would keep a column in Silver that the YAML now calls PII."""
        with self._generating:
            if step.name != GOLD and (rewritten := write_silver(self._run.project)):
                changes, folder = counted(len(rewritten), "change"), silver_folder(self._run.project.root).as_posix()
                self._run.remarks.append(f"Silver did not match the YAML. Commit {changes} in {folder}.")

    def _has_own_models(self) -> bool:
        """dbt takes seconds, even to find that there is nothing to do."""
        if self._is_adopted:
            return bool(silver_entities(self._run.project.entities))
        root = self._run.project.root
        files = (file for folder in ("models", "seeds", "snapshots") for file in (root / folder).rglob("*.*"))
        return any(file.suffix in (".sql", ".py", ".csv") for file in files)

    def _build(self, step: Step, *selection: str) -> None:
        project, notify, is_gold = self._run.project, self._run.observer.step, step.name == GOLD
        with dbt_turn(project, self._run.id, notify) as warehouse:
            modelled = silver_entities(project.entities) if step.name == SILVER else []
            variables = warehouse.prepare(project, notify, reads_bronze=not is_gold)
            ran = self._dbt.run(
                ["build", *selection],
                notify=lambda line: notify(f"dbt: {line}"),
                # By this, Gold tells the run that builds it from one that was cut short.
                variables=variables | {"GRIFO_RUN_ID": self._run.id},
                up_to_date=up_to_date_models(modelled, warehouse, self._run.lake.metadata) if modelled else (),
                gold_inputs=gold_inputs(warehouse, self._run.lake.metadata) if is_gold else None,
                # An earlier task may have written models for a later one, but none for Gold.
                parses_again=not is_gold,
            )
            self._log(ran)
            if not ran.succeeded:
                raise GrifoError(ran.message or "", code="dbt_failed", transient=ran.can_pass)
            # Within the turn, or the model could take in another run's half-built Gold.
            if is_gold and project.environment.fabric and project.environment.fabric.semantic_model:
                notify("Refreshing the semantic model")
                refresh_semantic_model(project.environment, warehouse.schema("gold"))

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
                rows_inserted=node.rows_inserted,
                rows_updated=node.rows_updated,
                rows_invalid=node.rows_failed,
            )

"""A project, opened for one environment."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from grifo.config import project as configuration
from grifo.config.document import ConfigError, Fault
from grifo.config.environment import Environment, load_environment, load_environments
from grifo.core.errors import UsageError
from grifo.core.observer import Observer

# Each method imports what it needs, so that a command pays only for its own libraries.
if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

    from grifo.api.corrections import CloseResult, ReplayResult
    from grifo.api.erasing import EraseResult
    from grifo.api.graph import DropResult, MaintainResult
    from grifo.api.reconciling import ReconcileResult
    from grifo.api.runs import Result, RunResult
    from grifo.api.setup import Deployed, Drift, Generated, Updated
    from grifo.core.engine import Connection
    from grifo.correct.held import HeldBatch
    from grifo.govern.explain import Explanation
    from grifo.govern.findings import ListedFinding
    from grifo.govern.plan import Plan
    from grifo.govern.propose import Proposal
    from grifo.govern.trace import Origin
    from grifo.journal.records import ClosingOutcome
    from grifo.lake.lakehouse import Lake
    from grifo.lake.locks import Lease
    from grifo.operate.doctor import Diagnosis
    from grifo.operate.graph import Step
    from grifo.operate.status import AttentionItem, EntityStatus
    from grifo.standards.odcs_export import ExportedContract

RECENT_BATCHES = 10
REPLAY_REASON = "Rebuilt under the current contract."
REFRESH_REASON = "The source was read anew."

_PLACEHOLDER = re.compile(r"[\W_]*|\s*(<.*>|reason|why|todo)\s*", re.IGNORECASE)


def open_project(
    path: str | os.PathLike[str] = ".", env: str | None = None, *, observer: Observer | None = None
) -> Project:
    """`env` names an environment of grifo.yml. Default: GRIFO_ENV, else the file's default."""
    root = Path(path).expanduser().resolve()
    return Project(root, load_environment(root, env), observer or Observer())


@dataclass(frozen=True)
class Project:
    """No method prints or exits. Bad usage raises UsageError; a load that fails is among the result's outcomes.

    Each call reads the entity YAML anew. Locks, queries and the console work even while that YAML has a fault.
    """

    root: Path
    environment: Environment
    observer: Observer

    def config(self) -> configuration.Project:
        """The entities, tasks and schedule that the environment runs on: the folder's, or those deployed to it."""
        from grifo.govern.deploy import running_config

        return running_config(self.root, self.environment)

    def folder_config(self) -> configuration.Project:
        """The same as the folder has them, deployed or not."""
        return configuration.parse_project(self.root, self.environment, configuration.read_config_files(self.root))

    # Loading

    def ingest(
        self,
        *selectors: str,
        start: str | None = None,
        end: str | None = None,
        full_refresh: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> RunResult:
        """Lands what is new. `start` and `end` backfill a delta entity from one cursor value up to another.

        With `full_refresh` the sources are read anew, and supersede all that came before. With `dry_run` the result
        is that of the load, and nothing is stored.
        """
        from grifo.api import runs, trials

        backfill = (start, end) if start or end else None
        if full_refresh and (backfill or not selectors):
            raise UsageError("--full-refresh needs a selector, such as an entity's name, and no --from or --to.")
        if reason is not None and not full_refresh:
            raise UsageError("--reason goes with --full-refresh. Add that, or leave it out.")
        if dry_run:
            return trials.dry_run(self.config(), self.observer, selectors, backfill, full_refresh=full_refresh)
        if full_refresh:
            why = REFRESH_REASON if reason is None else _checked(reason)
            return runs.full_refresh(self.config(), self.observer, selectors, why)
        return runs.ingest(self._config_to_run(), self.observer, selectors, backfill)

    def run(self, *selectors: str, resume: bool = False) -> RunResult:
        """Runs the graph: loads, dbt and tasks. In a read-only environment, only dbt."""
        from grifo.api import graph

        run = graph.build_only if self.environment.read_only else graph.run_graph
        return run(self._config_to_run(), self.observer, selectors, resume=resume)

    def steps(self, *selectors: str, resume: bool = False) -> list[Step]:
        """What `run` would do."""
        from grifo.operate.backlog import planned_steps

        return list(planned_steps(self.config(), selectors, resume=resume).values())

    def tick(self) -> RunResult:
        """Runs what the schedule says is due."""
        from grifo.api import graph

        return graph.tick(self._config_to_run(), self.observer)

    def reconcile(self, *selectors: str, repair: bool = False, show_pii: bool = False) -> ReconcileResult:
        """Compares each source with the current rows. `repair` lands what differs, and `show_pii` gives the keys."""
        from grifo.api.reconciling import reconcile_entities

        return reconcile_entities(self.config(), self.observer, selectors, repair=repair, show_pii=show_pii)

    def maintain(self, *selectors: str, verify: bool = False) -> MaintainResult:
        from grifo.api import graph

        return graph.maintain(self.config(), self.observer, selectors, verify=verify)

    # Deciding

    def release(self, batch_id: str, *, reason: str) -> RunResult:
        from grifo.api import corrections

        return corrections.release(self.config(), self.observer, batch_id, _not_blank(reason))

    def discard(self, batch_id: str, *, reason: str, refetch: bool = False) -> RunResult:
        from grifo.api import corrections

        return corrections.discard(self.config(), self.observer, batch_id, _not_blank(reason), refetch=refetch)

    def retract(self, batch_id: str, *, reason: str, refetch: bool = False) -> RunResult:
        """Takes a published batch out of Bronze. With `refetch`, the cursor goes back to before it."""
        from grifo.api import corrections

        return corrections.retract(self.config(), self.observer, batch_id, _checked(reason), refetch=refetch)

    def recheck(self, *targets: str) -> RunResult:
        """A target is a batch or a selector. With none, every held batch is judged again."""
        from grifo.api import corrections

        return corrections.recheck(self.config(), self.observer, targets)

    def replay(self, entity: str, *, reason: str = REPLAY_REASON) -> ReplayResult:
        from grifo.api import corrections

        return corrections.replay(self.config(), self.observer, entity, _not_blank(reason))

    def drop(self, entity: str, *, reason: str) -> DropResult:
        """Deletes for good all that an entity stored. The YAML must no longer have it."""
        from grifo.api import graph

        return graph.drop(self.config(), self.observer, entity, _checked(reason))

    def close_findings(self, *ids: str, outcome: ClosingOutcome, reason: str) -> CloseResult:
        """An id is a finding's, or an incident's. `outcome` is `expected`, `fixed` or `false-alarm`."""
        from grifo.api import corrections

        return corrections.close_findings(self.config(), self.observer, ids, outcome=outcome, reason=_not_blank(reason))

    def erase(
        self,
        entity: str,
        column: str,
        values: Sequence[str],
        *,
        reason: str,
        anonymise: bool = False,
        dry_run: bool = False,
    ) -> EraseResult:
        """Removes for good the rows whose `column` has one of the `values`, and keeps them out of later loads.

        With `anonymise`, their PII columns are blanked and the rows stay.
        """
        from grifo.api.erasing import erase_everywhere

        return erase_everywhere(
            self.config(),
            self.observer,
            entity,
            column,
            values,
            reason=_checked(reason),
            anonymise=anonymise,
            dry_run=dry_run,
        )

    def lift_key(self, entity: str, key: dict[str, str], *, reason: str) -> Result:
        """Lets in again an erased person's key, which the source has given to someone else."""
        from grifo.api.erasing import lift_key

        return lift_key(self.config(), self.observer, entity, key, _checked(reason))

    def release_lock(self, key: str, *, reason: str) -> Lease:
        """Returns the lease that was taken from its owner."""
        from grifo.lake.locks import force_release

        return force_release(self._lake(), key, _not_blank(reason))

    def propose(self, finding_id: str, *, apply: bool = False) -> Proposal:
        """The YAML edit that answers a finding. With `apply` it is written too."""
        from grifo.govern.evidence import find_evidence
        from grifo.govern.propose import propose

        config = self.folder_config()
        proposal = propose(config, find_evidence(config, finding_id))
        if apply:
            proposal.write(self.root)
        return proposal

    # Looking

    def status(self, *selectors: str) -> list[EntityStatus]:
        from grifo.operate.status import entity_statuses

        config = self.config()
        return list(entity_statuses(config, config.select(selectors)))

    def attention(self, *selectors: str) -> list[AttentionItem]:
        """What needs a person now. Raises GrifoError if the warehouse, which knows of dbt's failures, is busy."""
        from grifo.operate.status import attention_items

        config = self.config()
        return attention_items(config, config.select(selectors) if selectors else None)

    def held(self, *selectors: str) -> list[HeldBatch]:
        """Oldest first."""
        from grifo.correct.held import held_batches

        return held_batches(self._lake().bronze, self.config().select(selectors))

    def findings(self, *, with_closed: bool = False) -> list[ListedFinding]:
        """The oldest incident first."""
        from grifo.govern.findings import list_findings

        return list_findings(self._readable_config(), with_closed=with_closed)

    def locks(self) -> list[Lease]:
        from grifo.lake.locks import open_leases

        return list(open_leases(self._lake().bronze))

    def sql(self, query: str) -> pa.Table:
        """One read-only DuckDB query on Bronze, the control tables and a DuckDB warehouse."""
        from grifo.warehouse.query import query_table

        return query_table(self._readable_config(), query)

    def cursor(self, query: str) -> AbstractContextManager[Connection]:
        """As `sql`, for a result that is too large to hold: fetch it in parts within the block."""
        from grifo.warehouse.query import run_query

        return run_query(self._readable_config(), query)

    def relation(self, query: str) -> AbstractContextManager[DuckDBPyRelation]:
        """As `cursor`, but not yet run. Only a relation streams Arrow without keeping the rows that have passed."""
        from grifo.warehouse.query import query_relation

        return query_relation(self._readable_config(), query)

    def explain(self, finding_id: str, *, show_pii: bool = False) -> Explanation:
        from grifo.govern.evidence import find_evidence
        from grifo.govern.explain import explain
        from grifo.transform.dependents import read_manifest

        config = self.config()
        return explain(config, find_evidence(config, finding_id), show_pii=show_pii, manifest=read_manifest(self.root))

    def trace(self, target: str, *key: str) -> list[Origin]:
        """`target` is a finding, a batch, or an entity followed by the values of its primary key."""
        from grifo.govern.trace import trace_id, trace_key

        return trace_key(self.config(), target, key) if key else trace_id(self.config(), target)

    def console(self, file: str | os.PathLike[str]) -> datetime:
        """Writes the console, and returns when its Gold was built."""
        from grifo.console.build import write_console

        return write_console(self.root, self.environment, Path(file))

    # Setting up

    def validate(self) -> Sequence[Fault]:
        """Every fault of the folder's YAML."""
        try:
            self.folder_config()
        except ConfigError as error:
            return error.faults
        return ()

    def warnings(self) -> list[str]:
        """What is valid in grifo.yml and probably not meant, for any of its environments."""
        return list(dict.fromkeys(text for one in load_environments(self.root).values() for text in one.warnings))

    def plan(self, *, batches: int = RECENT_BATCHES) -> Plan:
        """What the folder's YAML would do to the environment. It judges so many `batches` of each changed entity."""
        from grifo.govern.plan import make_plan

        return make_plan(self.folder_config(), batches, self.observer.step)

    def generate(self, *, check: bool = False) -> Generated:
        """Writes Silver's models and Grifo's dbt package. With `check` it only says what is stale."""
        from grifo.api.setup import generate

        return generate(self.folder_config(), check=check)

    def update_entities(self, source: str, file: str | os.PathLike[str], *, tables: Sequence[str] = ()) -> Updated:
        """Adds the new tables and columns of a database to an entity file, whose edits and comments stay."""
        from grifo.api.setup import update_entities

        return update_entities(self.folder_config(), source, Path(file), tables, self.observer)

    def export_odcs(self, *selectors: str) -> ExportedContract:
        """One ODCS contract for these entities, as the folder has them."""
        from grifo.standards.odcs_export import export_contract

        if not (entities := self.folder_config().select(selectors)):
            raise UsageError("The project has no entity to export.")
        return export_contract(entities)

    def deploy(self, commit: str | None = None) -> Deployed:
        from grifo.api.setup import deploy

        return deploy(self.root, self.environment, commit)

    def deployment_drift(self, commit: str | None = None) -> Drift:
        """How what is deployed differs from git."""
        from grifo.api.setup import deployment_drift

        return deployment_drift(self.root, self.environment, commit)

    def fabric_items(self, *, check: bool = False) -> list[str]:
        """Writes fabric/, and returns the files that changed. With `check` it only names them."""
        from grifo.fabric import items

        changed = items.changes(self.root, load_environments(self.root))
        items.write(self.root, {} if check else changed)
        return list(changed)

    def doctor(self) -> list[Diagnosis]:
        from grifo.operate.doctor import diagnose

        return diagnose(self.folder_config(), self.observer.step)

    def _readable_config(self) -> configuration.Project:
        """Where the entity YAML has a fault, it has no entities."""
        with suppress(UsageError):
            return self.config()
        return configuration.parse_project(self.root, self.environment, {})

    def _config_to_run(self) -> configuration.Project:
        """Only the commands that a scheduler repeats keep what they checked. A dry run leaves the folder as it was."""
        from grifo.govern.deploy import running_config

        return running_config(self.root, self.environment, keep=True)

    def _lake(self) -> Lake:
        from grifo.lake.lakehouse import Lake

        return Lake.of(self.root, self.environment)


def _not_blank(reason: str) -> str:
    if _PLACEHOLDER.fullmatch(reason):
        raise UsageError("The reason is recorded for whoever looks later, so it cannot be blank or a placeholder.")
    return reason


def _checked(reason: str) -> str:
    """A correction's reason must have words in it, and not only a ticket's number."""
    if not any(map(str.isalpha, reason)):
        raise UsageError("The reason is recorded for whoever looks later, so say it in words.")
    return _not_blank(reason)

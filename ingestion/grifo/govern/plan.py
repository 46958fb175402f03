"""What the folder's YAML would do to an environment, told from its journals and raw files. It writes nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

import msgspec
from msgspec import structs

from grifo.config.entity import Column, Entity
from grifo.config.pii import personal_columns
from grifo.config.project import Project
from grifo.config.references import references_of
from grifo.core.errors import GrifoError, UsageError
from grifo.core.wording import counted
from grifo.correct.removed import as_entity, removed_entities
from grifo.correct.rename import check_free, check_is_new, check_name_is_own
from grifo.govern.rejudge import Hold, rejudge
from grifo.journal.log import Journal, folder_of
from grifo.journal.state import State
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.stage.references import Keys
from grifo.transform.dependents import EVERY_COLUMN, NO_MANIFEST, Manifest, exposure_names, model_names, read_manifest
from grifo.transform.silver_sql import model_name, treatment


@dataclass
class EntityPlan:
    """`problems` are the sentences that make the plan fail, and `notes` tell the rest. None holds a row value."""

    entity_id: str
    change: Literal["new", "changed", "renamed", "removed"]
    renamed_from: str | None = None
    needs_replay: bool = False
    columns_gained: list[str] = field(default_factory=list)
    columns_lost: list[str] = field(default_factory=list)
    pii_exposed: list[str] = field(default_factory=list)
    pii_hidden: list[str] = field(default_factory=list)
    batches_judged: int = 0
    batches_held: int = 0
    holds: list[Hold] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    exposures: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    """`entities` are those that would change, and `unchanged` counts the others."""

    environment: str
    entities: list[EntityPlan]
    unchanged: int
    remarks: list[str]

    @property
    def ok(self) -> bool:
        return not any(entity.problems for entity in self.entities)

    @property
    def exit_status(self) -> int:
        return 0 if self.ok else 3


def make_plan(project: Project, batches: int, notify: Callable[[str], None]) -> Plan:
    if batches < 0:
        raise UsageError("The number of batches to judge cannot be negative.")
    bronze = Lake.of(project.root, structs.replace(project.environment, read_only=True)).bronze
    planner = _Planner(project, bronze, batches, notify)
    changed = [plan for entity in project.entities if (plan := planner.declared(entity))]
    taken_over = {folder_of(plan.renamed_from) for plan in changed if plan.renamed_from}
    entities = [*changed, *planner.removed(but=taken_over)]
    remarks = [*project.environment.warnings, *([NO_MANIFEST] if entities and not planner.manifest else [])]
    if entities and all(plan.change == "new" for plan in entities) and len(entities) == len(project.entities):
        remarks.append("This environment has loaded none of these entities, so no batch was judged.")
    return Plan(project.environment.name, entities, len(project.entities) - len(changed), remarks)


class _Planner:
    def __init__(self, project: Project, bronze: Lakehouse, batches: int, notify: Callable[[str], None]) -> None:
        self._project, self._bronze, self._batches, self._notify = project, bronze, batches, notify
        self._removed = list(removed_entities(project, bronze))
        self.manifest: Manifest | None = read_manifest(project.root)

    def declared(self, entity: Entity) -> EntityPlan | None:
        """None for an entity that the environment last ran as it is."""
        own = Journal.of(self._bronze, entity)
        journal = self._former_journal(entity) or own
        state, last = journal.state, journal.state.description
        if journal is own and last and last.is_active and last.config_hash == entity.config_hash:
            return None
        before = _last_run(state) if last and (last.is_active or state.batches) else None
        plan = EntityPlan(entity.id, "new" if not before else "changed" if journal is own else "renamed")
        try:
            self._check_name(entity, own.state, None if journal is own else state)
        except GrifoError as refusal:
            plan.problems.append(f"Its load would fail. {refusal.message}")
        if before and journal is not own:
            plan.renamed_from = before.id
            plan.notes.append(f"It takes over the history of `{before.id}`.")
            if before.columns:
                renamed = f"Its Silver model `{model_name(before)}` becomes `{model_name(entity)}`."
                (plan.problems if self.manifest and self._may_be_read(before) else plan.notes).append(renamed)
        if before:
            plan.notes += _new_ways_to_load(before, entity)
            landed = {
                one.name
                for one in entity.columns
                if one.land and one.land != (before.column(one.name) or Column("")).land
            }
            if landed := landed & state.columns.keys():
                plan.problems.append(
                    f"The next load applies `land` to the earlier rows of {listed(sorted(landed))}, for good."
                )
            if rehashed := sorted((_hashed_at_landing(before) - _hashed_at_landing(entity)) & _kept(entity, state)):
                refresh = f"`grifo ingest {entity.id} --full-refresh`"
                plan.problems.append(f"`land: hash` changes on {listed(rehashed)}. Loads fail until {refresh}.")
            self._judge(plan, journal, entity, today=before if last and last.contract else None)
        self._compare_silver(plan, state, before, entity)
        return plan

    def removed(self, but: set[str]) -> Iterator[EntityPlan]:
        for entity, state in self._removed:
            if state.description and state.description.is_active and folder_of(entity.id) not in but:
                plan = EntityPlan(entity.id, "removed")
                plan.notes.append(f"Its loads stop. Its data stays until `grifo drop {entity.id}`.")
                self._compare_silver(plan, state, _last_run(state), None)
                yield plan

    @cached_property
    def _loaded(self) -> set[str]:
        """The referenced entities that have keys under today's names. Any other would make every row an orphan."""
        referenced = {found.entity_id for entity in self._project.entities for found in references_of(entity)}
        return {
            entity.id
            for entity in self._project.entities
            if entity.id in referenced and Journal.of(self._bronze, entity).state.with_status("published")
        }

    def _former_journal(self, entity: Entity) -> Journal | None:
        if not (former := entity.former) or folder_of(former.id) == folder_of(entity.id):
            return None
        journal = Journal.of(self._bronze, former)
        return journal if journal.state.batches else None

    def _check_name(self, entity: Entity, own: State, history: State | None) -> None:
        """Raises what the entity's next load would."""
        if history and entity.former:
            check_free(entity, own, entity.former, history)
            return
        check_name_is_own(self._project, entity, own)
        if not own.batches:
            batches = (batch for _, state in self._removed for batch in state.batches.values())
            files = (file for batch in batches for file in batch.manifest.files if file.is_known_by_name)
            read_again = [file for file in files if fnmatchcase(file.origin, entity.path or "")]
            check_is_new(entity, self._removed, read_again)

    def _judge(self, plan: EntityPlan, journal: Journal, entity: Entity, today: Entity | None) -> None:
        keys = Keys(self._bronze, [other for other in self._project.entities if other.id in self._loaded])
        for reference in references_of(entity):
            if reference.entity_id not in (entity.id, *self._loaded):
                plan.notes.append(f"`{reference.check}` cannot be judged until `{reference.entity_id}` has loaded.")
        holidays = self._project.schedule.holidays
        found = rejudge(keys, journal, entity, today=today, count=self._batches, holidays=holidays, notify=self._notify)
        plan.batches_judged, plan.batches_held, plan.holds = found.judged, found.held, found.holds
        stored, replay = journal.state.columns, f"`grifo replay {entity.id}`"
        for column in entity.columns:
            if column.type and column.name in stored and (was := stored[column.name].type) != column.type:
                plan.needs_replay = True
                plan.problems.append(f"`{column.name}` changes from {was} to {column.type}. Loads fail until {replay}.")
        if unfilled := sorted(name for name in found.filled if name not in stored or not stored[name].source_name):
            plan.needs_replay = True
            plan.notes.append(f"Earlier rows have no value in {listed(unfilled)} until {replay}.")
        if found.remarked and not plan.needs_replay:
            plan.needs_replay = True
            plan.notes.append(f"Earlier rows stay in Silver or its rejects as they are, until {replay}.")
        for hold in found.holds:
            subject = f"`{hold.check}`" + (f" on `{hold.column}`" if (hold.column or "") not in hold.check else "")
            verb = "stop" if hold.finding_type == "load_failed" else "hold"
            sentence = f"{subject} would {verb} {hold.batches} of {counted(found.judged, 'batch', 'batches')}"
            if hold.new_batches:
                plan.problems.append(f"{sentence}. In the newest: {hold.message}")
            else:
                plan.notes.append(f"{sentence}, as it does today.")
        if found.freed:
            plan.notes.append(f"{counted(found.freed, 'batch', 'batches')} now held or failed would pass.")
        if found.unread:
            plan.notes.append(f"{counted(found.unread, 'batch', 'batches')} could not be judged: raw is gone.")

    def _compare_silver(self, plan: EntityPlan, state: State, before: Entity | None, after: Entity | None) -> None:
        was, now = _silver_columns(before, state), _silver_columns(after, state)
        personal = _personal_columns(before, state) | _personal_columns(after, state)
        plan.columns_gained = [name for name in now if name not in was]
        plan.columns_lost = [name for name in was if name not in now]
        plan.pii_exposed = [name for name in now if name in personal and now[name] == "keep" != was.get(name)]
        plan.pii_hidden = [name for name in was if name in personal and was[name] == "keep" != now.get(name)]
        entities = [entity for entity in (after, before) if entity]
        if self.manifest:
            dependents = list(dict.fromkeys(one for entity in entities for one in self.manifest.dependents(entity)))
            plan.models, plan.exposures = model_names(dependents), exposure_names(dependents)
        hashed = [name for name in now if name in was and now[name] == "hash" != was[name]]
        unhashed = [name for name in now if name in was and was[name] == "hash" != now[name]]
        for words, names in (
            ("Silver loses", plan.columns_lost),
            ("Silver begins to hash", hashed),
            ("Silver ceases to hash", unhashed),
        ):
            # Whatever reads a table that goes, breaks.
            read = [n for n in names if any(self._may_be_read(one, n if now else None) for one in entities)]
            for sentences, some in ((plan.problems, read), (plan.notes, [n for n in names if n not in read])):
                sentences += [f"{words} {listed(some)}."] if some else []
        for sentences, words, names in (
            (plan.problems if before else plan.notes, "PII becomes readable in Silver:", plan.pii_exposed),
            (plan.notes, "PII is no longer readable in Silver:", plan.pii_hidden),
            (plan.notes, "Silver gains", plan.columns_gained),
        ):
            if names:
                sentences.append(f"{words} {listed(names)}.")

    def _may_be_read(self, entity: Entity, column: str | None = None) -> bool:
        """By a model or an exposure of the project's own. With no manifest, that cannot be ruled out."""
        columns = (column, EVERY_COLUMN) if column else None
        return not self.manifest or any(found.type != "silver" for found in self.manifest.dependents(entity, columns))


def listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _last_run(state: State) -> Entity:
    """A journal that this release has not yet written to has only what the catalog needs."""
    last = state.description
    assert last
    if last.contract:
        return msgspec.json.decode(last.contract, type=Entity)
    columns = tuple(Column(name, column.type, tags=column.tags) for name, column in last.columns.items())
    return structs.replace(as_entity(last), tags=last.tags, primary_key=last.primary_key, columns=columns)


def _new_ways_to_load(before: Entity, after: Entity) -> Iterator[str]:
    if before.load.mode != after.load.mode:
        yield f"The load mode changes from {before.load.mode} to {after.load.mode}, which changes Silver's rows."
    if before.primary_key != after.primary_key:
        was, now = (listed(list(entity.primary_key)) or "none" for entity in (before, after))
        yield f"The primary key changes from {was} to {now}, which changes Silver's rows."


def _hashed_at_landing(entity: Entity) -> set[str]:
    return {column.name for column in entity.columns if column.land == "hash"}


def _kept(entity: Entity, state: State) -> set[str]:
    """The declared columns that Bronze has, and that go on getting values."""
    return {column.name for column in entity.columns if column.land != "drop" and column.name in state.columns}


def _personal_columns(entity: Entity | None, state: State) -> set[str]:
    return personal_columns(entity, (column.name for column in entity.columns), state.known_pii) if entity else set()


def _silver_columns(entity: Entity | None, state: State) -> dict[str, str]:
    """Each with `keep` or `hash`."""
    if not entity:
        return {}
    personal = _personal_columns(entity, state)
    ways = {c.name: treatment(entity, c) or ("drop" if c.name in personal else "keep") for c in entity.columns}
    ways |= {column.name: column.land for column in entity.columns if column.land and ways[column.name] != "drop"}
    return {name: way for name, way in ways.items() if way != "drop"}

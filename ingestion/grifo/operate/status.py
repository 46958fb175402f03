"""Did it load, what is held, what is late and what is next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.wording import span
from grifo.journal.log import Journal
from grifo.lake.control import query_metadata
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import open_leases
from grifo.operate.slots import loads_of, slots_after
from grifo.run.freshness import age, freshness_breach
from grifo.warehouse.kinds import warehouse_of

# Of each entity's latest run: its worst batch, counting only a failure that no later attempt mended.
_LAST_LOADS = """
    with attempts as (
        select distinct on (record_id) * from records where activity = 'load'
    ),
    latest as (
        from attempts qualify run_id = arg_max(run_id, ended_at) over (partition by entity_id)
    ),
    standing as (
        from latest qualify status <> 'failed' or attempt = max(attempt) over (partition by entity_id)
    )
    select entity_id, any_value(run_id) as run_id, max(ended_at) as last_run_at, sum(rows_landed) as rows_landed,
        first(status order by gravity) as status, first(message order by gravity) as message
    from (select *, list_position(['failed', 'quarantined', 'published', 'skipped'], status) as gravity from standing)
    group by entity_id
"""
_ATTENTION = """
    select a.attention_type, e.entity_id, a.summary, a.subject, a.finding_id, a.clears_when, a.next_command,
        a.since_at, b.built_at
    from gold.fct_attention as a
    cross join gold.dim_build as b
    left join gold.dim_entities as e on a.entity_key = e.entity_key
    order by a.priority, a.since_at, a.attention_id
"""


@dataclass(frozen=True, kw_only=True)
class EntityStatus:
    """`status`, `run_id`, `last_run_at`, `rows_landed` and `message` are those of the entity's latest run."""

    entity_id: str
    status: str
    run_id: str | None = None
    last_run_at: datetime | None = None
    rows_landed: int | None = None
    message: str | None = None
    last_published_at: datetime | None
    held: int
    is_late: bool
    late_by: str | None
    next_run_at: datetime | None
    disable_reason: str | None
    locked_by: str | None


@dataclass(frozen=True)
class AttentionItem:
    """A row of gold.fct_attention, with the time at which that was built."""

    attention_type: str
    entity_id: str | None
    summary: str
    subject: str | None
    finding_id: str | None
    clears_when: str
    next_command: str
    since_at: datetime | None
    built_at: datetime


def attention_items(project: Project, entities: Sequence[Entity] | None) -> list[AttentionItem]:
    """The most urgent first. With `entities`, only what is about those."""
    with warehouse_of(project.root, project.environment).open_gold() as query:
        items = [AttentionItem(**row) for row in query(_ATTENTION).to_pylist()]
    wanted = {entity.id.lower() for entity in entities or ()}
    return [item for item in items if entities is None or (item.entity_id or "").lower() in wanted]


def entity_statuses(project: Project, entities: Sequence[Entity]) -> Iterator[EntityStatus]:
    lake = Lake.of(project.root, project.environment)
    last_loads = {row["entity_id"]: row for row in query_metadata(lake.metadata, "control.activity_log", _LAST_LOADS)}
    leases = {lease.key.lower(): lease for lease in open_leases(lake.bronze)}
    for entity in entities:
        state = Journal.of(lake.bronze, entity).state
        loads, lease = loads_of(project.schedule, entity), leases.get(entity.id.lower())
        slots = [next(slots_after(project.schedule, load, clock.now()), None) for load in loads if load.enabled]
        waited = age(state) if freshness_breach(entity, state) else None
        row: dict[str, Any] = last_loads.get(entity.id, {"entity_id": entity.id, "status": "never_run"})
        row |= {
            "last_published_at": state.last_published_at,
            "held": len(state.with_status("held")),
            "is_late": waited is not None,
            "late_by": span(waited - entity.freshness) if waited and entity.freshness else None,
            "next_run_at": min(filter(None, slots), default=None),
            "disable_reason": next((load.disable_reason for load in loads if not load.enabled), None),
            "locked_by": lease and lease.run_id,
        }
        if lease:
            row |= {"status": "interrupted" if lease.why_dead() else "running", "message": None}
        yield EntityStatus(**row)

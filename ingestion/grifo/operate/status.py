"""Did it load, what is held, what is late and what is next. Gold's own models say so, run on the lake as it is now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.wording import span
from grifo.govern.history import answering_rows
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import open_leases
from grifo.operate.slots import loads_of, slots_after
from grifo.warehouse.live_gold import live_gold

_STATUSES = """
    with messages as (
        select entity_key, loads.run_id, loads.status, arg_max(logged.message, loads.ended_at) as message
        from {{ ref('fct_loads') }} as loads
        join {{ source('control', 'activity_log') }} as logged on loads.load_id = logged.record_id
        where logged.message is not null
        group by all
    )
    select s.entity_key, s.due_at, coalesce(s.last_status, 'never_run') as status, s.last_run_id as run_id,
        s.last_attempt_at as last_run_at, s.last_rows_landed as rows_landed, s.last_loaded_at as last_published_at,
        s.held_batch_count as held, s.is_late = 1 as is_late, s.last_equal_at, m.message
    from {{ ref('fct_entity_status') }} as s
    left join messages as m on (s.entity_key, s.last_run_id, s.last_status) = (m.entity_key, m.run_id, m.status)
"""
_ATTENTION = """
    select a.attention_type, e.entity_id, a.summary, a.subject, a.finding_id, a.clears_when, a.next_command,
        a.since_at, b.built_at, a.purpose, a.message, f.title, f.column_name
    from {{ ref('fct_attention') }} as a
    cross join {{ ref('dim_build') }} as b
    left join {{ ref('dim_entities') }} as e on a.entity_key = e.entity_key
    left join {{ ref('fct_finding_status') }} as f on a.finding_id = f.finding_id
    order by a.priority, coalesce(a.since_at, b.built_at), a.attention_id
"""


@dataclass(frozen=True, kw_only=True)
class EntityStatus:
    """`status`, `run_id`, `last_run_at`, `rows_landed` and `message` are those of the entity's latest run."""

    entity_id: str
    status: str = "never_run"
    run_id: str | None = None
    last_run_at: datetime | None = None
    rows_landed: int | None = None
    message: str | None = None
    last_published_at: datetime | None = None
    last_equal_at: datetime | None = None
    held: int = 0
    is_late: bool = False
    late_by: str | None = None
    next_run_at: datetime | None
    disable_reason: str | None
    locked_by: str | None = None


@dataclass(frozen=True)
class AttentionItem:
    """A row of gold.fct_attention, as of `built_at`. `title` and `column_name` are those of its finding."""

    attention_type: str
    entity_id: str | None
    summary: str
    subject: str | None
    finding_id: str | None
    clears_when: str
    next_command: str
    since_at: datetime | None
    built_at: datetime
    purpose: str
    message: str | None
    title: str | None
    column_name: str | None


def attention_items(project: Project, entities: Sequence[Entity] | None) -> list[AttentionItem]:
    """The most urgent first. With `entities`, what is about other entities or their files is left out."""
    with live_gold(project, answering_rows(project.root)) as gold:
        items = [AttentionItem(**row) for row in gold.rows(_ATTENTION)]
    wanted = {name.lower() for entity in entities or () for name in (entity.id, entity.source.name)}

    def is_wanted(item: AttentionItem) -> bool:
        about = item.subject if item.attention_type == "undeployed" else item.entity_id
        return entities is None or not about or about.lower() in wanted

    return list(filter(is_wanted, items))


def entity_statuses(project: Project, entities: Sequence[Entity]) -> Iterator[EntityStatus]:
    with live_gold(project) as gold:
        known = {row.pop("entity_key"): row for row in gold.rows(_STATUSES)}
    leases = {lease.key.lower(): lease for lease in open_leases(Lake.of(project.root, project.environment).bronze)}
    for entity in entities:
        row, loads = known.get(entity.id.lower(), {}), loads_of(project.schedule, entity)
        if (due_at := row.pop("due_at", None)) and row["is_late"]:
            row["late_by"] = span(clock.now() - due_at)
        # Only a command can ask whether the owner of a lock is alive.
        if lease := leases.get(entity.id.lower()):
            row |= {"status": "interrupted" if lease.why_dead() else "running", "locked_by": lease.run_id}
        slots = [next(slots_after(project.schedule, load, clock.now()), None) for load in loads if load.enabled]
        yield EntityStatus(
            **row,
            entity_id=entity.id,
            next_run_at=min(filter(None, slots), default=None),
            disable_reason=next((load.disable_reason for load in loads if not load.enabled), None),
        )

"""Claims the slots that are due, and notices what is late."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.config.schedule import ScheduledLoad
from grifo.core.errors import SupersededError
from grifo.core.wording import counted
from grifo.correct.resume import resume
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import LockedError, housekeeping_lock
from grifo.operate.graph import Plan, plan
from grifo.operate.slots import loads_of, slots_after
from grifo.run.freshness import freshness_breach
from grifo.run.run import Run


@dataclass(frozen=True)
class Due:
    """One run serves all the `slots`: a load takes whatever is new, so a second would find nothing."""

    key: str
    load: ScheduledLoad
    entities: list[Entity]
    slots: list[datetime]


def due_loads(project: Project, metadata: Lakehouse, now: datetime) -> list[Due]:
    schedule, found = project.schedule, []
    zone = ZoneInfo(schedule.timezone)
    for index, load in enumerate(schedule.loads):
        key = f"{load.name.lower()}-{sum(other.name == load.name for other in schedule.loads[:index]) + 1}"
        if not (after := _last_served(metadata, key)):
            # A new entry starts with today's slots. That is stored now, or missed ticks would move its start.
            after = datetime.combine(now.astimezone(zone), time(), zone) - timedelta(seconds=1)
            metadata.write_once(_served_key(key), after.isoformat().encode())
        if slots := list(takewhile(lambda slot: slot <= now, slots_after(schedule, load, after))):
            entities = [entity for entity in project.entities if load in loads_of(schedule, entity)]
            found.append(Due(key, load, entities, slots))
    return found


@contextmanager
def claimed_loads(run: Run) -> Iterator[list[Due]]:
    """The due loads that no other tick has. A slot counts as served only when its run ends, so a kill loses none."""
    metadata = run.lake.metadata
    with ExitStack() as claims:
        mine = set()
        for due in due_loads(run.project, metadata, run.started_at):
            with suppress(LockedError):
                claims.enter_context(housekeeping_lock(run.lake.bronze, f"_schedule.{due.key}", run.id))
                mine.add(due.key)
        # Another tick may have served them between the look and the claim.
        claimed = [due for due in due_loads(run.project, metadata, run.started_at) if due.key in mine] if mine else []
        for due in claimed:
            if not due.load.enabled:
                _log_disabled(run, due)
        yield claimed
        run.flush()
        locked_out = {outcome.entity_id for outcome in run.outcomes if isinstance(outcome.error, LockedError)}
        for due in claimed:
            if not any(entity.id in locked_out for entity in due.entities):
                metadata.write(_served_key(due.key), due.slots[-1].isoformat().encode())


@contextmanager
def due_steps(run: Run) -> Iterator[Plan]:
    """Empty unless a load is due, or an entity has become late, which Gold has to show."""
    with claimed_loads(run) as claimed:
        due = {entity.id for claim in claimed if claim.load.enabled for entity in claim.entities}
        is_newly_late = notice_late_entities(run, [entity for entity in run.project.entities if entity.id not in due])
        yield plan(run.project, due, with_neighbours=bool(due)) if due or is_newly_late else {}


def notice_late_entities(run: Run, entities: list[Entity]) -> bool:
    """True when a breach began."""
    began = False
    for entity in entities:
        if entity.freshness:
            state = Journal.of(run.lake.bronze, entity).state
            is_news = freshness_breach(entity, state) and "freshness_breach" not in state.notices
            if is_news or not state.first_seen_at:
                with suppress(LockedError, SupersededError), resume(run, entity) as session:
                    began |= bool(session.notice_lateness())
    return began


def _log_disabled(run: Run, due: Due) -> None:
    message = f"{counted(len(due.slots), 'slot')} skipped, as the load is disabled: {due.load.disable_reason}"
    for entity in due.entities:
        about = {"entity_id": entity.id, "layer": "bronze", "activity": "load", "error_code": "disabled"}
        run.log.activity(run.started_at, None, **about, status="skipped", message=message)
    for file in {entity.source.name for entity in due.entities}:
        run.log.pipeline(file, "skipped", run.started_at, run.started_at, 0, message)


def _last_served(metadata: Lakehouse, key: str) -> datetime | None:
    """A record that is damaged counts as absent, and serving the next slot writes it anew."""
    with suppress(ValueError):
        served = datetime.fromisoformat((metadata.read(_served_key(key)) or b"").decode())
        return served if served.tzinfo else None
    return None


def _served_key(key: str) -> str:
    return f"Files/schedule/{key}"

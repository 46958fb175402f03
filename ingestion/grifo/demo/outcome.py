"""Looks in Gold for each incident of the story."""

from dataclasses import dataclass

from grifo.config.project import Project
from grifo.demo.story import DAYS, INCIDENTS, Incident
from grifo.warehouse.kinds import warehouse_of

_SIGNS = f"""
    with signs as (
        select finding_id, entity_key, finding_type as sign, column_name, found_at
        from gold.fct_findings where event_type = 'finding'
        union all
        select null, entity_key, event, null, event_at from gold.fct_lock_events where event = 'takeover'
    )
    select *, {DAYS - 1} - (last_run_at::date - found_at::date) as day from signs, gold.dim_build order by found_at
"""


@dataclass(frozen=True)
class Catch:
    incident: Incident
    is_caught: bool
    finding_id: str | None


def catches(project: Project) -> list[Catch]:
    """An incident is caught only if its sign appeared on its own day."""
    with warehouse_of(project.root, project.environment).open_gold() as query:
        signs = query(_SIGNS).to_pylist()
    found = {(row["day"], row["entity_key"], row["sign"], row["column_name"]): row["finding_id"] for row in signs}
    keys = [(one.day, one.entity_id.lower(), one.sign, one.column) for one in INCIDENTS]
    return [Catch(one, key in found, found.get(key)) for one, key in zip(INCIDENTS, keys, strict=True)]

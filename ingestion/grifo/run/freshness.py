"""`freshness` is a contract: a breach is a finding even when nothing ran."""

from datetime import timedelta

from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.wording import span
from grifo.journal.records import Finding
from grifo.journal.state import State


def age(state: State) -> timedelta | None:
    """Since the last publication, or since the entity was first seen if it has none."""
    since = state.last_published_at or state.first_seen_at
    return clock.now() - since if since else None


def freshness_breach(entity: Entity, state: State) -> Finding | None:
    waited = age(state) if entity.freshness else None
    if not entity.freshness or not waited or waited <= entity.freshness:
        return None
    return Finding(
        "freshness_breach",
        "freshness",
        f"Nothing has been published for {span(waited)}; the contract expects a batch every {span(entity.freshness)}.",
        observed=round(waited.total_seconds() / 3600, 2),
        expected_high=entity.freshness.total_seconds() / 3600,
    )

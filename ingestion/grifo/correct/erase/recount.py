"""Counts what an erasure leaves of each batch, so that its scores tell of the rows that Bronze has."""

from msgspec import structs

from grifo.core.engine import Connection
from grifo.core.sql import identifier, literal
from grifo.journal.entries import Landing
from grifo.journal.records import Profile
from grifo.run.session import Session


def recount(
    session: Session, connection: Connection, rows: str, landings: dict[str, Landing]
) -> tuple[dict[str, Landing], dict[str, dict[str, Profile]]]:
    """`rows` selects what stays of these batches. Returns the landings with their repeated keys, and the profiles."""
    state, key = session.state, session.entity.primary_key
    audited = {batch_id: session.journal.verdict(state.batches[batch_id]).profiles for batch_id in landings}
    profiles: dict[str, dict[str, Profile]] = {batch_id: {} for batch_id in landings}

    def by_batch(sql: str) -> dict[str, list[int]]:
        return {batch_id: counts for batch_id, *counts in connection.execute(sql).fetchall()}

    # One column at a time, since counting the distinct values of many at once can exhaust the memory.
    for name in (name for name in state.columns if any(name in names for names in audited.values())):
        counts = by_batch(f"""
            select _batch_id, count({identifier(name)}), count(distinct {identifier(name)}),
                count(*) filter (json_exists(_rescued, {literal("/" + name)})),
                count(*) filter (contains(',' || _violations, {literal(f",{name}.")}))
            from ({rows}) group by _batch_id
        """)
        for batch_id in (batch_id for batch_id in landings if name in audited[batch_id]):
            filled, distinct, rescued, invalid = counts.get(batch_id, (0, 0, 0, 0))
            nulls = landings[batch_id].counts.rows - filled - rescued
            profiles[batch_id][name] = Profile(nulls, distinct, rescued, invalid or rescued)
    if any(landing.counts.duplicate_keys for landing in landings.values()) and key and set(key) <= set(state.columns):
        columns = list(map(identifier, key))
        repeats = by_batch(f"""
            select _batch_id, count(*) - count(distinct row({", ".join(columns)})) from ({rows})
            where {" or ".join(f"{column} is not null" for column in columns)} group by _batch_id
        """)
        landings = {
            batch_id: structs.replace(one, counts=structs.replace(one.counts, duplicate_keys=extra))
            for batch_id, one in landings.items()
            for (extra,) in [repeats.get(batch_id, [0])]
        }
    return landings, profiles

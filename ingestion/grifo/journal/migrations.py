"""The migration to format 3. What formats 1 and 2 kept outside the journal, or left unsaid, becomes one entry."""

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.core.names import snake_case
from grifo.journal.entries import Upgraded
from grifo.journal.state import Batch, State
from grifo.lake.lakehouse import Lakehouse

_CHECKPOINTS = ("checkpoint-v2.json", "checkpoint-v1.json")
_EXPIRED = "expired-raw.json"
EARLIER_FILES = (*_CHECKPOINTS, _EXPIRED)


class _Part(Struct):
    position: int = 0
    stamps: dict[str, tuple[str, str]] = {}


class _EarlierCheckpoint(_Part):
    """Format 1 has these fields at the top, and format 2 in two parts."""

    state: _Part | None = None
    cache: _Part | None = None


def earlier_position(bronze: Lakehouse, folder: str) -> int:
    """Up to which entry an earlier format has written the control rows."""
    checkpoint = _checkpoint(bronze, folder)
    return (checkpoint.state or checkpoint).position


def upgrade_entry(bronze: Lakehouse, folder: str, state: State, run_id: str) -> Upgraded:
    checkpoint = _checkpoint(bronze, folder)
    cache = checkpoint.cache or checkpoint
    undated = [batch.manifest for batch in state.batches.values() if batch.manifest.is_dated is None]
    return Upgraded(
        run_id=run_id,
        stamps=cache.stamps,
        expired=tuple(sorted(bronze.read_cached(f"{folder}/{_EXPIRED}", set[str]) or ())),
        # Where every date is that of the load, the order of the dates is the order of extraction anyway.
        is_dated=any(manifest.snapshot_date != manifest.at.date() for manifest in undated),
        renamed=_rotated_files(state),
    )


def _checkpoint(bronze: Lakehouse, folder: str) -> _EarlierCheckpoint:
    found = (bronze.read_cached(f"{folder}/{name}", _EarlierCheckpoint) for name in _CHECKPOINTS)
    return next(filter(None, found), _EarlierCheckpoint())


def _rotated_files(state: State) -> dict[str, dict[str, str]]:
    """Format 1 held a rotated log as a duplicate, and in the same run took its successor for its correction."""
    held = [batch for batch in state.with_status("held", "discarded") if batch.manifest.format_version == 1]
    moved = {(batch.manifest.run_id, file.sha256) for batch in held for file in batch.manifest.files}
    if not moved:
        return {}
    content_now = {
        batch.name_of(file): file.sha256 for batch in state.batches.values() for file in batch.manifest.files
    }
    names_now = {sha256: name for name, sha256 in content_now.items()}
    latest: dict[str, tuple[Batch, str, str]] = {}
    rotated = []
    for batch in state.with_status("published"):
        for file in batch.manifest.files:
            earlier = latest.get(batch.known_as(file))
            if earlier and (batch.manifest.run_id, earlier[2]) in moved:
                rotated.append(earlier)
            latest[batch.known_as(file)] = batch, file.source_key, file.sha256
    counted, renamed = {sha256 for *_, sha256 in latest.values()}, dict[str, dict[str, str]]()
    for batch, source_key, sha256 in rotated:
        if sha256 not in counted:
            counted.add(sha256)
            # A log that has since been rotated out gets a name that no real file can have.
            renamed.setdefault(batch.id, {})[source_key] = names_now.get(sha256, f"\0{sha256}")
    return renamed


def landed_without_marks(entity: Entity, state: State) -> dict[str, str]:
    """Until format 3, a declared name lost the marks of its letters. By today's name, each column that landed so."""
    return {
        name: column.name
        for column in state.columns.values()
        if column.source_name and not column.name.isascii()
        for name in [entity.bronze_name(column.source_name)]
        if snake_case(name) == column.name != name and name not in state.columns
        if entity.column(name) or name in (*entity.primary_key, entity.bronze_name(entity.load.cursor or ""))
    }

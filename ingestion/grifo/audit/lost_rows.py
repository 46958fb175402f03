"""The checks that hold a batch whose publication would take rows out of Silver, or double them, on a guess."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.audit.versions import is_dated_by_name
from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column
from grifo.core.engine import fetch_rows
from grifo.core.sql import identifier, parquet
from grifo.core.wording import counted
from grifo.journal.records import Finding
from grifo.read.cleaning import cleaned

# The checks of a changed file. The first is answered by `on_change: replace`, and the second by `add`.
LIKE_A_CORRECTION, OTHER_ROWS = "like_a_correction", "other_rows"
ROWS_AGAIN = "rows_again"


def changed_file_findings(subject: Subject) -> Iterator[Finding]:
    entity = subject.entity
    if entity.load.on_change or not subject.batch.manifest.files[0].is_known_by_name:
        return
    losing = [one for one in subject.changes if not one.loses_nothing and not is_dated_by_name(entity, one.file)]
    if not losing:
        return
    lost, earlier = sum(one.lost for one in losing), sum(one.earlier for one in losing)
    had = counted(earlier, "key" if entity.primary_key else "row")
    also_key = "" if entity.primary_key or not any(one.overlaps for one in losing) else ", and a 'primary_key'"
    yield Finding(
        "file_changed",
        LIKE_A_CORRECTION if all(one.is_correction for one in losing) else OTHER_ROWS,
        f"A known file has changed, and lacks {lost:,} of its {had}. If it is a new delivery, set 'on_change: add' "
        f"under 'load'{also_key}. If it is a correction, set 'on_change: replace' or release it: those rows then "
        "leave Silver.",
        "quarantine",
        affected_rows=lost,
        observed=lost / earlier,
        place=losing[0].file.origin,
    )


def overlap_findings(subject: Subject) -> Iterator[Finding]:
    """With no key, a row that is delivered again counts again."""
    is_file = subject.batch.manifest.files[0].is_known_by_name
    overlapping = [one for one in subject.changes if one.overlaps]
    if not overlapping or (is_file and subject.entity.load.on_change != "add"):
        return
    if any(finding.type == "duplicate_delivery" for finding in subject.findings):
        return
    shared = sum(one.shared for one in overlapping)
    was_accepted = any(finding.check == ROWS_AGAIN for earlier in subject.history for finding in earlier.findings)
    accepting = "release the batch" if is_file else "set 'on_change: add' under 'load'"
    yield Finding(
        "duplicate_delivery",
        ROWS_AGAIN,
        f"The batch repeats {counted(shared, 'row')} of batch {overlapping[0].earlier_batch.id}, which would count "
        "twice. Set a 'primary_key' or, if each delivery is the whole table, 'mode: snapshot'. If they are new rows "
        f"that look the same, {accepting}.",
        "warn" if was_accepted else "quarantine",
        affected_rows=shared,
        place=overlapping[0].file.origin,
    )


def duplicate_key_findings(subject: Subject) -> Iterator[Finding]:
    """Silver keeps one row of each key. A cursor or an offset says which, and so does the order of two files."""
    entity, staged = subject.entity, subject.staged
    key = [entity.column(name) or Column(name) for name in entity.primary_key]
    may_repeat = staged.landing.counts.duplicate_keys or (subject.seen.rows and any(column.clean for column in key))
    if not may_repeat or entity.load.on_duplicate_key or subject.batch.manifest.offsets:
        return
    names = [column.name for column in staged.landing.columns]
    groups = ["_source_key", *(cleaned(column, identifier(column.name)) for column in key)]
    if entity.load.cursor and (cursor := entity.bronze_name(entity.load.cursor)) in names:
        groups.append(identifier(cursor))
    content = [identifier(name) for name in names if name not in entity.primary_key]

    def differing(columns: list[str], *, within: list[str]) -> str:
        return f"""
            select count(distinct hash({", ".join(columns)})) - 1 as extra, min(_row_number) as first_row
            from {parquet(staged.file)} where _violations is null group by {", ".join(within)}
        """

    # Of several versions of one parent, only the items of one count. Those of different parents all do.
    selects = [differing([*content, "_rescued"], within=[*groups, PARENT_ROW] if entity.parent else groups)]
    if parent := entity.parent_entity:
        selects.append(differing([identifier(f"parent_{name}") for name in parent.primary_key], within=groups))
    totals = "count(*) as keys, sum(extra) as lost, min(first_row) as first_row"
    (found,) = fetch_rows(subject.connection, f"select {totals} from ({' union all '.join(selects)}) where extra > 0")
    if found["keys"]:
        yield Finding(
            "duplicate_key",
            "different_rows",
            f"The key ({', '.join(entity.primary_key)}) is the same in different rows, so Silver would lose "
            f"{counted(found['lost'], 'row')} of {counted(found['keys'], 'key')}. Add a column to 'primary_key' or, if "
            "the last row of a key is the right one, set 'on_duplicate_key: keep_last' under 'load'.",
            "quarantine",
            affected_rows=found["lost"],
            observed=found["lost"] / subject.seen.rows,
            detail=f"The first of them is row {found['first_row']:,}.",
        )

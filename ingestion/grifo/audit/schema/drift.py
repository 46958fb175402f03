"""Compares a batch's columns with those that came before, and with the contract."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from grifo.audit.schema.renames import match_renames
from grifo.audit.subject import Subject
from grifo.config.entity import Column, Entity
from grifo.core.types import common_type, decimal_size, is_number
from grifo.core.wording import counted
from grifo.journal.records import Finding, FindingType, LandedColumn, Observation
from grifo.read.rows import ROWS_TO_MISS_A_KEY, UNSTORABLE

# A JSON key counts as removed only if chance would leave it out of every record less often than this.
_CHANCE_OF_ABSENCE = 0.001


def drift_findings(subject: Subject) -> Iterator[Finding]:
    state, before = subject.state, subject.before
    # A batch judged again after later ones landed is compared with the source as it was then.
    known = state.columns if subject.batch.seq > state.columns_batch_seq else before.columns if before else {}
    return SchemaDrift(subject.entity, subject.seen, known, before, subject.staged.rows.has_fixed_columns).findings()


def unfit_findings(subject: Subject) -> Iterator[Finding]:
    """A value can also miss the type that an undeclared column first landed with. No check would say so."""
    entity, staged = subject.entity, subject.staged
    told = {change.column for change in subject.findings if change.type == "type_changed"}
    told |= {check.column for check in staged.checks if check.type == "type"}
    unstorable = {note.column: note.affected_rows or 0 for note in staged.rows.notes if note.check == UNSTORABLE}
    for name, count in staged.tally.rescued.items():
        if name not in told and count > unstorable.get(name, 0):
            yield Finding(
                "type_changed",
                "rescued",
                f"{counted(count, 'value')} did not fit the Bronze column's type and went to _rescued. "
                f"`grifo replay {entity.id}` gives the column a type that holds them all.",
                entity.checks.schema_capture.breaking or "warn",
                name,
                "breaking",
                affected_rows=count,
            )


class SchemaDrift(Struct, frozen=True):
    """`known` is every column that the source has had, and `before` the last accepted batch."""

    entity: Entity
    batch: Observation
    known: Mapping[str, LandedColumn]
    before: Observation | None
    has_fixed_columns: bool

    def findings(self) -> Iterator[Finding]:
        if not self.entity.checks.schema_capture.enabled or not self._present:
            return
        removed, added = self._removed(), self._added()
        renames = match_renames(removed, added, self.before, self.batch) if self.before and removed and added else {}
        for old, new in renames.items():
            yield self._renamed(old, new)
        for name in removed:
            if name not in renames:
                yield self._finding("column_removed", "removed", name, self._removal_message(name))
        for name in added:
            if name not in renames.values():
                message = "The source has a new column." + ("" if self.entity.column(name) else " It is not declared.")
                yield self._finding("column_added", "added", name, message, is_additive=True)
        for name, column in self._present.items():
            if name in self.known:
                yield from self._changes(self.known[name], column)
        if self._has_new_order() and not (added or removed):
            yield self._finding("format_changed", "column_order", None, "The columns come in a new order.", True)

    @property
    def _present(self) -> dict[str, LandedColumn]:
        return {name: column for name, column in self.batch.columns.items() if column.is_present}

    def _removed(self) -> list[str]:
        spellings = {column.source_name for column in self._present.values()}
        # A column whose spelling is still there was only given another name by the YAML.
        gone = [name for name, old in self.known.items() if old.is_present and old.source_name not in spellings]
        missing = dict.fromkeys([*gone, *(column.name for column in self.entity.columns)])
        present = self._present
        return [name for name in missing if name not in present and (self.has_fixed_columns or self._is_missed(name))]

    def _is_missed(self, name: str) -> bool:
        declared = self.entity.column(name)
        if declared and declared.required and not declared.tolerance:
            return True
        if not self.before or name not in self.before.profiles:
            # An optional key that has come before may just be rare. One that never has is probably misspelled.
            has_come = name in self.known and self.known[name].source_name is not None
            return bool(declared and (declared.required or not has_come) and self.batch.rows >= ROWS_TO_MISS_A_KEY)
        empty_share = self.before.profiles[name].nulls / max(self.before.rows, 1)
        return bool(empty_share**self.batch.rows < _CHANCE_OF_ABSENCE)

    def _added(self) -> list[str]:
        if not any(column.is_present for column in self.known.values()):
            return []
        had = {name: old for name, old in self.known.items() if old.is_present or not self.has_fixed_columns}
        spellings = {old.source_name for old in had.values()}
        return [name for name, new in self._present.items() if name not in had and new.source_name not in spellings]

    def _removal_message(self, name: str) -> str:
        if self.entity.column(name):
            return "The batch lacks this declared column. If it was renamed, add the new name to 'source_names'."
        return "The source no longer has this column."

    def _renamed(self, old: str, new: str) -> Finding:
        return self._finding(
            "column_renamed",
            "renamed",
            new,
            "A column seems to have been renamed. Add the new name to its 'source_names' to keep it one column.",
            guarded_by=old,
            previous_column=old,
            previous_source_name=(self.known[old].source_name if old in self.known else None) or old,
        )

    def _changes(self, old: LandedColumn, new: LandedColumn) -> Iterator[Finding]:
        declared = self.entity.column(new.name)
        was, now = old.source_name or "", new.source_name or ""
        is_mapped = declared and (now in declared.source_names or was in declared.source_names)
        if old.is_present and was.strip().lower() != now.strip().lower() and not is_mapped:
            message = "The source spells this column's name differently. It lands in the same Bronze column."
            yield self._finding("column_renamed", "respelled", new.name, message, True, previous_source_name=was)
        if old.source_type and new.source_type and old.source_type != new.source_type:
            message = f"The source's type changed from {old.source_type} to {new.source_type}."
            yield self._finding("type_changed", "source_type", new.name, message, _still_fits(old, new, declared))

    def _has_new_order(self) -> bool:
        was = [name for name, column in self.known.items() if column.is_present]
        return self.has_fixed_columns and was != list(self._present) and set(was) == set(self._present)

    def _finding(
        self,
        finding_type: FindingType,
        check: str,
        name: str | None,
        message: str,
        is_additive: bool = False,
        guarded_by: str | None = None,
        **more: Any,
    ) -> Finding:
        capture = self.entity.checks.schema_capture
        is_declared = self.entity.column(guarded_by or name or "") is not None
        action = capture.additive if is_additive else capture.breaking or ("quarantine" if is_declared else "warn")
        column = self._present.get(name or "") or self.known.get(name or "")
        drift_class: Literal["additive", "breaking"] = "additive" if is_additive else "breaking"
        spelling = column.source_name if column else None
        return Finding(finding_type, check, message, action, name, drift_class, spelling, **more)


def _still_fits(old: LandedColumn, new: LandedColumn, declared: Column | None) -> bool:
    """A change breaks nothing if the YAML declares the new type, or if the Bronze column still holds each decimal."""
    if declared and declared.type and declared.type == new.source_type:
        return True
    types = {old.source_type or "", new.source_type or ""}
    return (
        all(map(is_number, types))
        and bool(decimal_size(new.type))
        and common_type({new.type, new.source_type or ""}) == new.type
    )

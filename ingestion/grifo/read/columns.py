"""A batch's columns: the Bronze name and type of each, and the select that casts them."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.core.sql import identifier, literal
from grifo.core.types import common_type, duckdb_type, is_number, is_time
from grifo.core.wording import counted
from grifo.journal.records import Finding, LandedColumn
from grifo.read.casts import cast, is_storable
from grifo.read.conventions import Conventions, Subject
from grifo.read.naming import bronze_names
from grifo.read.numbers import UNSETTLED, NumberStyle
from grifo.read.part import Field, Part
from grifo.read.rows import UNSTORABLE


class BatchColumn(Struct, frozen=True):
    """`fields` are by the index of their part. `cell` is the column's name in the united select."""

    landed: LandedColumn
    fields: dict[int, Field]
    cell: str

    @property
    def needs_cast(self) -> bool:
        is_typed = all(field.value and field.own_type == self.landed.type for field in self.fields.values())
        return not is_typed and self.landed.type != "string"

    @property
    def is_typed_by_hand(self) -> bool:
        return all(field.is_typed_by_hand for field in self.fields.values())

    def read_from(self, part: int) -> str:
        field = self.fields.get(part)
        if field is None:
            return f"null::{'varchar' if self.needs_cast else duckdb_type(self.landed.type)}"
        if self.landed.type == "json" and field.json:
            return field.json
        return field.text if self.needs_cast or self.landed.type == "string" else str(field.value)


def batch_columns(entity: Entity, parts: list[Part], known: Mapping[str, LandedColumn]) -> list[BatchColumn]:
    spellings = {name: column.source_name for name, column in known.items()}
    found: dict[str, dict[int, Field]] = {}
    for index, part in enumerate(parts):
        names = bronze_names(part.fields, entity, spellings)
        for name, field in zip(names, part.fields, strict=True):
            found.setdefault(name, {})[index] = field
            spellings[name] = field.name
    declared = {column.name: column.type for column in entity.columns}
    columns = []
    for position, name in enumerate({**found, **declared}):
        fields = found.get(name, {})
        telling = [field for field in fields.values() if field.source_type] or fields.values()
        own_type = common_type({field.own_type for field in telling})
        source_types = {field.source_type for field in telling}
        landed = LandedColumn(
            name=name,
            type=declared.get(name) or (name in known and known[name].type) or own_type,
            source_name=spellings[name] if fields else None,
            source_type=own_type if len(source_types) > 1 else next(iter(source_types), None),
            is_present=bool(fields),
            convention=known[name].convention if name in known else None,
        )
        columns.append(BatchColumn(landed, fields, f"_cell_{position}"))
    return columns


def subject_of(column: BatchColumn, entity: Entity) -> Subject | None:
    """None for a column whose values need no look: it takes no cast, or the YAML says how it is spelled."""
    data_type, declared = column.landed.type, entity.column(column.landed.name)
    if is_time(data_type):
        is_open = not (declared and declared.formats)
    else:
        is_open = not entity.format.decimal if is_number(data_type) else data_type == "boolean"
    if not (column.needs_cast and is_open):
        return None
    follows_locale = bool(declared and declared.type and column.is_typed_by_hand)
    return Subject(column.landed.name, column.cell, data_type, follows_locale, column.landed.convention)


def unstorable_notes(columns: list[BatchColumn]) -> Iterator[Finding]:
    for column in columns:
        if column.needs_cast and (count := sum(field.unstorable for field in column.fields.values())):
            message = (
                f"{counted(count, 'value')} went to _rescued: NaN, infinity, a year outside 1 to 9999, or a local "
                "time that the clocks skipped. To keep them in the column, declare it as a string."
            )
            yield Finding("contract_violation", UNSTORABLE, message, column=column.landed.name, affected_rows=count)


def rescuable(columns: list[BatchColumn], entity: Entity, conventions: Conventions) -> frozenset[str]:
    """The columns that may hold a text which does not fit their type. A bare cast reads any other exactly."""
    return frozenset(
        column.landed.name
        for column in columns
        if column.needs_cast
        and (
            column.landed.name not in conventions.plain
            or (column.landed.type == "timestamp" and entity.timezone != "UTC")
        )
    )


def typed_select(sql: str, columns: list[BatchColumn], entity: Entity, conventions: Conventions) -> str:
    values, kept, misfits = [], [], {}
    doubtful = rescuable(columns, entity, conventions)
    for column in columns:
        name, value = column.landed.name, column.cell
        if column.needs_cast and name not in doubtful:
            value = f"{column.cell}::{duckdb_type(column.landed.type)}"
        elif column.needs_cast:
            declared = entity.column(name)
            style = conventions.styles.get(
                name, NumberStyle(entity.format.decimal) if entity.format.decimal else UNSETTLED
            )
            value = cast(
                column.cell,
                column.landed.type,
                entity.timezone,
                style=style if column.is_typed_by_hand else None,
                spellings=conventions.spellings.get(name, declared.formats if declared else ()),
            )
            is_blank = f"regexp_full_match({column.cell}, '[\\s\\x{{a0}}]*')"
            misfits[name] = f"case when {identifier(name)} is null then if({is_blank}, null, {column.cell}) end"
        values.append(f"{value} as {identifier(name)}, ")
        # An offset or a zone can carry a time past the calendar's end.
        if name in misfits and column.landed.type == "timestamp":
            time = identifier(name)
            kept.append(f"case when {is_storable(time, 'timestamp')} then {time} end as {time}")

    rescued = "null"
    if misfits:
        pairs = ", ".join(f"{literal(name)}, {text}" for name, text in misfits.items())
        # Merging into an empty object leaves out the keys whose values are null.
        rescued = f"""case when coalesce({", ".join(misfits.values())}) is not null
            then json_merge_patch('{{}}', json_object({pairs})) end"""
    names = "".join(f"{identifier(column.landed.name)}, " for column in columns)
    typed = f"select {''.join(values)}* from ({sql})"
    if kept:
        typed = f"select * replace ({', '.join(kept)}) from ({typed})"
    return f"select {names}_file_index, _row_number, ({rescued})::varchar as _rescued from ({typed})"

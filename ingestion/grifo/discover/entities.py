"""Drafts one entity from its files, whatever source they came from."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec
from msgspec import structs

from grifo.audit.pii.detection import detect_pii
from grifo.config.entity import CLASSIFICATION_TAG, Column, Entity
from grifo.core.engine import Connection, connect
from grifo.core.names import meaning_of, snake_case
from grifo.core.types import is_number
from grifo.core.wording import counted
from grifo.discover.candidates import allowed_values, always_filled, find_cursor, find_key, is_unique, volume_bounds
from grifo.discover.draft import Draft, Line, flow
from grifo.discover.guesses import Guess, guess_type
from grifo.discover.survey import Survey, misfits
from grifo.journal.records import LandedColumn
from grifo.read.rows import LocalFile
from grifo.stage.sample import read_sample, sample_rows

_VALUE = re.compile(r"-?\d[\d.,:/ -]*|\S+@\S+")


def entity_name(text: str) -> str:
    """`order_lines` gives `OrderLines`. Empty when the text has no Latin letter."""
    words = re.findall("[a-z0-9]+", snake_case(text))
    return re.sub(r"^\d+", "", "".join(word.capitalize() for word in words))[:90]


def free_name(name: str, others: Sequence[str]) -> str:
    taken = set(map(snake_case, others))
    names = (f"{name[:90]}_{number}" if number > 1 else name[:90] for number in count(1))
    return next(name for name in names if snake_case(name) not in taken)


def draft_entity(
    entity: Entity,
    files: Sequence[LocalFile],
    survey: Survey,
    scratch: Path,
    origin: Sequence[Line],
    source_key: Sequence[str] = (),
    inherited: tuple[str, ...] = (),
    needs_key: bool = True,
    is_sample: bool = False,
) -> Draft:
    """`origin` says where the data is. `source_key` is the key that a database states, in its own spelling.

    `inherited` are the columns of a child that hold its parent's key, and need no declaring. Without `needs_key`,
    a key that only the rows suggest is written as a comment. A sample proves no type, so it keeps the source's own.
    """
    with connect() as connection:
        pii = _suspected_pii(connection, entity, survey)
        guesses = _guesses(connection, entity, survey, pii)
        if mark := not entity.format.decimal and _mark_to_state(guesses):
            entity = structs.replace(entity, format=structs.replace(entity.format, decimal=mark))
            guesses = _guesses(connection, entity, survey, pii)
        if is_sample:
            guesses = {name: Guess(column.type) for name, column in survey.columns.items()}
        guesses |= _disproved(entity, files, survey, guesses, scratch)
        even = [name for name in guesses if name not in survey.uneven]
        filled = {name: guesses[name].type for name in always_filled(connection, survey, even)}
        by_spelling = {survey.columns[name].source_name: name for name in filled}
        key = tuple(by_spelling[spelling] for spelling in source_key if spelling in by_spelling)
        # Some warehouses state a key and do not enforce it.
        if key and len(key) == len(source_key) and is_unique(connection, survey, key):
            is_meant, proof = True, "the table's own"
        else:
            key, is_meant = find_key(connection, survey, filled, entity.name, within=inherited)
            is_meant, proof = is_meant and needs_key, "candidate key: unique in every row read"

        columns = []
        for name, guess in guesses.items():
            if name in inherited:
                continue
            declared, suggestion = _declared(entity, survey.columns[name], guess), ""
            if name in key and is_meant:
                declared["required"] = True
            if name in pii:
                declared["tags"] = {CLASSIFICATION_TAG: "PII"}
            elif guess.type == "string" and name in even and (values := allowed_values(connection, survey, name)):
                suggestion = f"if no other may come, allowed_values: {flow(values)}"
            suspicion = f"suspected PII: {pii[name].replace('_', ' ')}" if name in pii else ""
            comment = "; ".join(filter(None, [survey.uneven.get(name), suspicion, guess.comment, suggestion]))
            columns.append(Line(None, declared, comment, is_suggestion=name in survey.uneven))

    is_synced = entity.source.source_type == "relational" and bool(key) and is_meant
    load = () if inherited else _load_lines(entity, survey, filled, key, is_synced=is_synced)
    settings = [*origin, *_reading_lines(entity), *load]
    if key:
        settings.append(Line("primary_key", key, proof, is_suggestion=not is_meant))
    low, high = min(survey.row_counts), max(survey.row_counts)
    seen = f"{low:,} to {high:,} rows in a file" if low < high else counted(low, "row")
    volume = Line("volume_check", volume_bounds(survey.row_counts) | {"action": "warn"}, f"seen: {seen}")
    summary = (
        "a sample of " * is_sample
        + counted(survey.rows, "row")
        + (f" in {len(files):,} files" if len(files) > 1 else "")
    )
    remarks = list(dict.fromkeys(note.message for note in survey.notes))
    if any(_VALUE.fullmatch(column.source_name or "") for column in survey.columns.values()):
        remarks.append("If the header is really a row of data, add --set format.header=false")
    return Draft(
        name=entity.name,
        summary=". ".join([summary, *remarks]),
        settings=settings,
        columns=columns,
        volume=None if inherited or is_synced or is_sample else volume,
        key=tuple(key) if is_meant else (),
        pii=frozenset(pii).difference(inherited),
    )


def _suspected_pii(connection: Connection, entity: Entity, survey: Survey) -> dict[str, str]:
    columns = list(survey.columns.values())
    rows = f"(from {survey.relation} using sample reservoir({sample_rows(len(columns))} rows) repeatable (1))"
    return detect_pii(read_sample(connection, rows, columns), columns, entity.name) if columns else {}


def _guesses(connection: Connection, entity: Entity, survey: Survey, pii: Collection[str]) -> dict[str, Guess]:
    return {
        name: guess_type(connection, survey.relation, column, entity.format.decimal, name in pii)
        for name, column in survey.columns.items()
    }


def _mark_to_state(guesses: dict[str, Guess]) -> str | None:
    """The decimal mark, wherever a number has a comma: a later batch may hold nothing that settles it."""
    numbers = [guess for guess in guesses.values() if is_number(guess.type)]
    marks = {guess.mark for guess in numbers if guess.mark}
    return marks.pop() if len(marks) == 1 and any(guess.has_commas for guess in numbers) else None


def _disproved(
    entity: Entity, files: Sequence[LocalFile], survey: Survey, guesses: dict[str, Guess], scratch: Path
) -> dict[str, Guess]:
    if all(guess.type == survey.columns[name].type for name, guess in guesses.items()):
        return {}
    columns = msgspec.convert(
        [_declared(entity, survey.columns[name], guess) for name, guess in guesses.items()], tuple[Column, ...]
    )
    return {
        name: Guess("string", comment=f"not proven as {guesses[name].type}. {remedy}".strip())
        for name, remedy in misfits(structs.replace(entity, columns=columns), files, scratch).items()
    }


def _declared(entity: Entity, column: LandedColumn, guess: Guess) -> dict[str, object]:
    declared: dict[str, object] = {"name": column.name}
    spelling = column.source_name or ""
    if (given := entity.column(column.name)) and given.path:
        declared["path"] = given.path
    elif spelling.strip() and meaning_of(spelling) != meaning_of(column.name):
        declared["source_names"] = [spelling]
    if guess.type != "binary":
        declared["type"] = guess.type
    if guess.formats:
        declared["formats"] = guess.formats
    return declared


def _reading_lines(entity: Entity) -> Iterator[Line]:
    if file_format := msgspec.to_builtins(entity.format):
        yield Line("format", file_format)
    if entity.records:
        yield Line("records", entity.records)


def _load_lines(
    entity: Entity, survey: Survey, filled: dict[str, str], key: Sequence[str], *, is_synced: bool
) -> Iterator[Line]:
    cursor = find_cursor(filled, key)
    if entity.source.source_type == "file":
        comment = "or snapshot, if each file replaces the last"
        yield Line("load", {"mode": "append"}, comment + (f". Candidate cursor: {cursor[0]}" if cursor else ""))
        return
    yield Line("load", {"mode": "sync" if is_synced else "snapshot"})
    if cursor and is_synced:
        by_cursor = {"mode": "sync", "cursor": survey.columns[cursor[0]].source_name, "compare_every": "1d"}
        yield Line("load", by_cursor, f"avoids a full scan on each load, {cursor[1]}", is_suggestion=True)

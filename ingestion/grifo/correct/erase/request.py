"""Turns a request to erase people into marks for an entity and its children, and gives a receipt."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.actor import current_actor
from grifo.core.engine import Connection, connect
from grifo.core.errors import UsageError, did_you_mean
from grifo.core.names import key_mark
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier
from grifo.core.types import duckdb_type, is_number
from grifo.core.wording import counted
from grifo.correct.erase.carry_out import carry_out
from grifo.correct.erase.search import Found, bronze_rows, search
from grifo.correct.resume import acting_on
from grifo.journal.entries import Erasing, Mark
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.locks import rewrite_lock
from grifo.read.marks import Marks, as_table, keep_key, marks_of
from grifo.read.screen import TELLING_LENGTH
from grifo.run.outcome import Outcome
from grifo.run.run import HashKey, Run


@dataclass(frozen=True)
class Request:
    entity: Entity
    column: str
    values: Sequence[str]
    reason: str


@dataclass(frozen=True)
class Removal:
    """A line of the receipt. `place` is a kind of raw file, `bronze`, `old versions` or a Silver table."""

    entity_id: str
    place: str
    files: int | None = None
    rows: int | None = None


@dataclass(frozen=True)
class Receipt:
    removed: list[Removal]
    not_reached: list[str]


@dataclass(frozen=True)
class _Plan:
    """`marks` include the `new` ones."""

    journal: Journal
    marks: Marks
    new: tuple[Mark, ...]
    found: Found


def check_request(request: Request) -> None:
    """No message repeats a value."""
    entity, declared = request.entity, request.entity.column(request.entity.bronze_name(request.column))
    if entity.parent_entity and not entity.endpoint:
        raise UsageError(f"The rows of {entity.id} lie within those of {entity.parent_entity.id}. Erase them there.")
    if not request.values or not all(value.strip() for value in request.values):
        raise UsageError("Give at least one value, and none that is blank.")
    if declared and declared.land == "drop":
        raise UsageError(f"'{declared.name}' has 'land: drop', so no row can be found by it. Choose another column.")
    reason = request.reason.lower()
    for value in (value.strip().lower() for value in request.values):
        if value in reason and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", reason):
            raise UsageError(
                "The reason is kept, so it must not hold a value that is erased. Name the request instead."
            )


def rehearse(project: Project, hash_key: HashKey, request: Request) -> Receipt:
    """It takes no lock, and writes nothing to the lake."""
    bronze = Lake.of(project.root, project.environment).bronze
    journals = {entity.id: Journal.of(bronze, entity) for entity in project.with_descendants([request.entity])}
    plans = _plans(project, hash_key, bronze, request, journals)
    return Receipt([line for plan in plans for line in _removals(plan)], list(_not_reached(bronze, request, plans)))


def erase(run: Run, request: Request) -> Receipt:
    bronze, family = run.lake.bronze, run.project.with_descendants([request.entity])
    with ExitStack() as stack:
        # The session comes first, since it finishes a rename, which takes the other lock itself.
        sessions = [stack.enter_context(acting_on(run, entity)) for entity in family]
        for session in sessions:
            stack.enter_context(rewrite_lock(bronze, session.entity.id, run.id))
            session.check_table()
        run.observer.step(f"{request.entity.id}: searching")
        plans = _plans(
            run.project, run.hash_key, bronze, request, {session.entity.id: session.journal for session in sessions}
        )
        removed = [line for plan in plans for line in _removals(plan)]
        # Children first: they are found through their parent's rows, which may go as soon as it has its entry.
        for session, plan in reversed(list(zip(sessions, plans, strict=True))):
            session.check_lock()
            keep_key(bronze, plan.journal, plan.marks)
            mark, actor = key_mark(plan.marks.key), current_actor()
            entry = Erasing(run_id=run.id, marks=plan.new, key_mark=mark, reason=request.reason, actor=actor)
            plan.journal.append(entry)
        for session, plan in zip(sessions, plans, strict=True):
            removed.append(Removal(session.entity.id, "old versions", files=carry_out(session, plan.marks, plan.found)))
            session.report(Outcome(session.entity.id, "erased"))
        return Receipt(removed, list(_not_reached(bronze, request, plans)))


def _plans(
    project: Project, hash_key: HashKey, bronze: Lakehouse, request: Request, journals: Mapping[str, Journal]
) -> list[_Plan]:
    plans: dict[str, _Plan] = {}
    with connect() as connection, tempfile.TemporaryDirectory(dir=process_folder()) as folder:
        for entity in project.with_descendants([request.entity]):
            journal, key = journals[entity.id], _row_key(entity)
            marks = marks_of(bronze, entity, journal, hash_key(entity))
            if entity is request.entity:
                new = [_named_mark(connection, marks, journal, request)]
                if key and key != new[0].columns:
                    # Another version of the row may have another value, or none, and is the same person's.
                    keys = search(bronze, journal, replace(marks, marks=tuple(new)), Path(folder), key).keys
                    new.append(marks.mark(connection, key, _as_rows(connection, keys, len(key))))
            else:
                parent = entity.parent_entity
                assert parent
                above = plans[parent.id].found
                new = [marks.mark(connection, [PARENT_ROW], f"from {as_table(connection, above.places)}")]
                if not parent.parent:
                    # The parent's row may have expired from a retracted batch, and left only its key.
                    columns = [f"parent_{name}" for name in parent.primary_key]
                    new.append(marks.mark(connection, columns, _as_rows(connection, above.keys, len(columns))))
            marks = replace(marks, marks=(*marks.marks, *new))
            plans[entity.id] = _Plan(journal, marks, tuple(new), search(bronze, journal, marks, Path(folder), key))
    return list(plans.values())


def _row_key(entity: Entity) -> tuple[str, ...]:
    """A child's key need be unique only within its parent."""
    above = entity.parent_entity.primary_key if entity.parent_entity and entity.primary_key else ()
    return tuple(dict.fromkeys((*entity.primary_key, *(f"parent_{name}" for name in above))))


def _as_rows(connection: Connection, keys: set[tuple[str | None, ...]], width: int) -> str:
    table = pa.table({f"part_{at}": pa.array([key[at] for key in keys], pa.string()) for at in range(width)})
    connection.register("found_keys", table)
    return "from found_keys"


def _named_mark(connection: Connection, marks: Marks, journal: Journal, request: Request) -> Mark:
    entity, state = request.entity, journal.state
    judged = (journal.verdict(batch) for batch in state.with_status("held", "discarded", "retracted") if batch.verdicts)
    types = {column.name: column.type for verdict in judged for column in verdict.landing.columns}
    types |= {column.name: column.type or "string" for column in entity.columns}
    types |= {name: column.type for name, column in state.columns.items()}
    name = request.column if request.column in types else entity.bronze_name(request.column)
    if name not in types:
        raise UsageError(f"{entity.id} has no such column. Give its name in Bronze.{did_you_mean(name, types)}")
    given = f"from {as_table(connection, request.values)}"
    # 007 finds the integer 7. A cast rounds, and 7.4 must not find it.
    typed = f"try_cast(text as {duckdb_type(types[name])})"
    is_same = f"{typed} = try_cast(text as double)" if is_number(types[name]) else "true"
    return marks.mark(
        connection, [name], f"{given} union select {typed}::varchar {given} where {is_same}", is_named=True
    )


def _removals(plan: _Plan) -> Iterator[Removal]:
    entity_id, found = plan.marks.entity.id, plan.found
    for place, is_published in (("raw", True), ("unpublished raw", False)):
        rows = [
            rows
            for stored, rows in found.files
            if any(batch.status == "published" for batch, _ in stored.owners) == is_published
        ]
        if rows or is_published:
            yield Removal(entity_id, place, files=len(rows), rows=sum(rows))
    if found.unreadable:
        yield Removal(entity_id, "unreadable raw", files=len(found.unreadable))
    yield Removal(entity_id, "bronze", rows=found.bronze_rows)


def _not_reached(bronze: Lakehouse, request: Request, plans: list[_Plan]) -> Iterator[str]:
    """What this erasure is known to leave. It names no file, since a file's name can be the value."""
    values = [value for given in request.values if len(value := given.strip().lower()) >= TELLING_LENGTH]
    for plan in plans:
        entity, state = plan.marks.entity, plan.journal.state
        if batches := sorted({batch.id for stored in plan.found.unsearched for batch, _ in stored.owners}):
            yield (
                f"{entity.id}: raw files that cannot be parsed were searched only as text, in {', '.join(batches)}. "
                "Mend 'format' and erase again."
            )
        names = [file.origin for batch in state.batches.values() for file in batch.manifest.files]
        names += [column.source_name or "" for column in state.columns.values()] + list(state.masked_names)
        listed = "\n".join(names).lower()
        if any(value in listed for value in values):
            yield f"{entity.id}: a value stands in the name of a file or a column, which the journal keeps."
        if values and (rows := _mentions(bronze, plan, values)):
            yield f"{entity.id}: another column has a value in {counted(rows, 'other row')}. Erase by it too."


def _mentions(bronze: Lakehouse, plan: _Plan, values: list[str]) -> int:
    texts = [name for name, column in plan.journal.state.columns.items() if column.type == "string"]
    cells = ", ".join(f"lower(trim({identifier(name)}))" for name in texts)
    with connect() as connection:
        table, is_marked = bronze_rows(connection, bronze, plan.journal, plan.marks)
        [(rows,)] = connection.execute(f"""
            select count(distinct (_batch_id, _raw_file, _row_number))
            from (select *, unnest([{cells}]::varchar[]) as _cell from ({table}) where not {is_marked})
            where _cell in (from {as_table(connection, values)})
        """).fetchall()
    return int(rows)

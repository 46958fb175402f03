"""Takes a request to erase people through an entity and its children, and gives a receipt."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.config.references import references_of
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.engine import Connection, connect
from grifo.core.errors import UsageError
from grifo.core.names import key_mark
from grifo.core.scratch import process_folder
from grifo.correct.erase.carry_out import carry_out
from grifo.correct.erase.new_marks import Member, anonymising_mark, given_key, key_mark_of, named_mark
from grifo.correct.erase.search import PLACE, Found, search
from grifo.correct.removed import removed_entities
from grifo.correct.resume import acting_on
from grifo.journal.entries import Erasing, Mark
from grifo.journal.family import as_stored
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.locks import rewrite_lock
from grifo.read.marks import marks_of, parent_key, row_key
from grifo.read.scrubbing import Scrub
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session


@dataclass(frozen=True)
class Request:
    """`secret` is that of `land: hash`, or '' where there is none."""

    entity: Entity
    column: str
    values: Sequence[str]
    reason: str
    secret: str
    anonymise: bool = False


@dataclass(frozen=True)
class Removal:
    """A line of the receipt. `place` is a kind of raw file, `bronze`, `old versions` or a Silver table."""

    entity_id: str
    place: str
    files: int | None = None
    rows: int | None = None


@dataclass(frozen=True)
class Receipt:
    """`column` is the request's in Bronze. `is_erased` is false if `--anonymise` leaves it, since it is not PII.

    `has_other_secret` if some of its values were hashed with a secret that no erasure of these values has had.
    """

    family: list[Entity]
    column: str
    is_erased: bool
    has_other_secret: bool
    removed: list[Removal]
    not_reached: list[str]


@dataclass(frozen=True)
class _Plan:
    """The marks of `member` include the `new` ones."""

    member: Member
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


def rehearse(project: Project, request: Request) -> Receipt:
    """It takes no lock, and writes nothing to the lake."""
    bronze = Lake.of(project.root, project.environment).bronze
    family = _family(project, bronze, request.entity)
    members = [
        _member(bronze, entity, Journal.of(bronze, as_stored(bronze, entity)), request.secret) for entity in family
    ]
    return _receipt(bronze, request, _plans(project, bronze, request, members))


def erase(run: Run, request: Request) -> Receipt:
    bronze = run.lake.bronze
    with ExitStack() as stack:
        # The session comes first, since it finishes a rename, which takes the other lock itself.
        sessions = [stack.enter_context(acting_on(run, one)) for one in _family(run.project, bronze, request.entity)]
        for session in sessions:
            stack.enter_context(rewrite_lock(bronze, session.entity.id, run.id))
            session.check_table()
        run.observer.step(f"{request.entity.id}: searching")
        members = [_member(bronze, session.entity, session.journal, request.secret) for session in sessions]
        plans = _plans(run.project, bronze, request, members)
        receipt = _receipt(bronze, request, plans)
        # Children first: they are found through their parent's rows, which may go as soon as it has its entry.
        for session, plan in reversed(list(zip(sessions, plans, strict=True))):
            _record(session, plan.member, request.reason, marks=plan.new)
        for session, plan in zip(sessions, plans, strict=True):
            deleted = carry_out(session, plan.member.marks, plan.found)
            receipt.removed.append(Removal(session.entity.id, "old versions", files=deleted))
            session.report(Outcome(session.entity.id, "erased"))
        return receipt


def lift(run: Run, entity: Entity, key: Mapping[str, str], reason: str) -> None:
    """From then on the key no longer stands for an erased person. The values that the erasure named still do."""
    key = {entity.bronze_name(name): value for name, value in key.items()}
    if entity.parent or sorted(key) != sorted(entity.primary_key):
        raise UsageError(f"Give one value for each column of the 'primary_key' of {entity.id}, which has no 'parent'.")
    values = [key[name] for name in entity.primary_key]
    for one in [
        entity,
        *(child for child in run.project.entities if child.parent_entity and child.parent_entity.id == entity.id),
    ]:
        with acting_on(run, one) as session, connect() as connection:
            member = Member(session.journal, marks_of(session.bronze, one, session.journal, run.hash_key(entity)))
            lifted = given_key(connection, member, dict(zip(parent_key(one) or one.primary_key, values, strict=True)))
            if any(mark.is_key and set(mark.hashes) & set(lifted.hashes) for mark in member.marks.marks):
                _record(session, member, reason, lifts=(lifted,))
            elif one is entity:
                raise UsageError("No row is screened for this key alone. Check its spelling.")


def _record(
    session: Session, member: Member, reason: str, marks: tuple[Mark, ...] = (), lifts: tuple[Mark, ...] = ()
) -> None:
    session.check_lock()
    name, mark = f"{clock.now():%Y%m%dT%H%M%S%f}-{session.run.id}", key_mark(member.marks.key)
    session.journal.append(
        Erasing(
            run_id=session.run.id,
            name=name,
            marks=marks,
            lifts=lifts,
            key_mark=mark,
            reason=reason,
            actor=current_actor(),
        )
    )
    session.run.erasures.keep(session.journal)


def _family(project: Project, bronze: Lakehouse, entity: Entity) -> list[Entity]:
    """Parents first. A child that has left the YAML is as its journal last described it."""
    family = project.with_descendants([entity])
    contracts = (state.description.contract for _, state in removed_entities(project, bronze) if state.description)
    former_ids = {one.former.id for one in project.entities if one.former}
    removed = [
        one for text in contracts if text and (one := msgspec.json.decode(text, type=Entity)).id not in former_ids
    ]
    for parent in family:
        ids = {parent.id, parent.former and parent.former.id, *Journal.of(bronze, parent).state.former_ids}
        children = [one for one in removed if one.parent_entity and one.parent_entity.id in ids]
        family += (structs.replace(child, parent_entity=parent, renamed_from=None) for child in children)
    return family


def _member(bronze: Lakehouse, entity: Entity, journal: Journal, secret: str) -> Member:
    return Member(journal, marks_of(bronze, entity, journal, secret, only_open=True))


def _plans(project: Project, bronze: Lakehouse, request: Request, members: Sequence[Member]) -> list[_Plan]:
    if request.anonymise and not any(member.marks.personal for member in members):
        raise UsageError(f"No column of {request.entity.id} is PII, so nothing would be blanked. Tag those that are.")
    plans: dict[str, _Plan] = {}
    with connect() as connection, tempfile.TemporaryDirectory(dir=process_folder()) as folder:
        for member in members:
            entity, key = member.entity, row_key(member.entity)
            blank = anonymising_mark(member, members) if request.anonymise else Mark((), ())
            referenced = _referenced(project, entity)
            if parent := plans.get(entity.parent_entity.id) if entity.parent_entity else None:
                new = list(_marks_of_a_child(connection, member, blank, parent, request))
            else:
                new = [named_mark(connection, member, blank, member.bronze_name(request.column), request.values)]
                if key and key != new[0].columns:
                    # Another version of the row may have another value, or none, and is the same person's.
                    named = search(bronze, member.journal, replace(member.marks, marks=tuple(new)), Path(folder), key)
                    new.append(key_mark_of(connection, member, blank, key, _own_rows(named, request)["_wanted"]))
            member = replace(member, marks=replace(member.marks, marks=(*member.marks.marks, *new)))
            found = search(bronze, member.journal, member.marks, Path(folder), (*key, *referenced))
            for at, name in enumerate(referenced, len(key)):
                values = pc.list_slice(_own_rows(found, request)["_wanted"], at, at + 1)
                new.append(key_mark_of(connection, member, Mark((), (), kind="referenced"), [name], values))
            plans[entity.id] = _Plan(member, tuple(new), found)
    return list(plans.values())


def _marks_of_a_child(
    connection: Connection, member: Member, blank: Mark, parent: _Plan, request: Request
) -> Iterator[Mark]:
    rows = _own_rows(parent.found, request)
    connection.register("parent_rows", rows)
    places = f"select concat_ws(':', {', '.join(PLACE)}) from parent_rows"
    yield member.marks.mark(connection, structs.replace(blank, columns=(PARENT_ROW,)), places)
    if not parent.member.entity.parent:
        # The parent's row may have expired from a retracted batch, and left only its key.
        yield key_mark_of(connection, member, blank, parent_key(member.entity), rows["_wanted"])
        if request.anonymise:
            above = parent.member.marks
            parts = (
                Scrub(above, (), is_marked=False).stand_in(name, f"_wanted[{at}]")
                if name in above.personal
                else f"_wanted[{at}]"
                for at, name in enumerate(above.entity.primary_key, 1)
            )
            pseudonyms = f"select {', '.join(parts)} from parent_rows"
            yield member.marks.mark(connection, structs.replace(blank, columns=parent_key(member.entity)), pseudonyms)
    # The value may also stand in the items of someone else.
    for mark in parent.new:
        if mark.kind in ("address", "text") and mark.is_named and member.marks.key == parent.member.marks.key:
            named = {"hashes": mark.hashes, "sieve": mark.sieve, "sieve_mark": mark.sieve_mark, "kind": mark.kind}
            yield structs.replace(blank, columns=(), is_named=True, **named)


def _referenced(project: Project, entity: Entity) -> list[str]:
    found = (one for other in project.entities for one in references_of(other) if one.entity_id == entity.id)
    return sorted({entity.bronze_name(reference.key) for reference in found})


def _own_rows(found: Found, request: Request) -> pa.Table:
    rows = pa.concat_tables([found.bronze, *(rows for _, rows in found.raw_rows())])
    return rows.filter(rows["_is_anonymous" if request.anonymise else "_is_erased"])


def _receipt(bronze: Lakehouse, request: Request, plans: Sequence[_Plan]) -> Receipt:
    member, named = plans[0].member, plans[0].new[0]
    column = named.columns[0]
    earlier = marks_of(bronze, member.entity, member.journal, "").marks
    with connect() as connection:
        given = (
            given_key(connection, replace(member, marks=replace(member.marks, hash_key="")), {column: value})
            for value in request.values
        )
        secrets = {batch.hashed.get(column) for batch in member.journal.state.batches.values()} - {
            None,
            "",
            named.hashed_with,
        }
        plain = [set(mark.hashes) for mark in given] if secrets else []
    tried = [{mark.hashed_with for mark in earlier if hashes.intersection(mark.hashes)} for hashes in plain]
    not_reached = [
        f"{plan.member.entity.id}: raw files that cannot be parsed were searched as text, in {', '.join(batches)}. "
        "Fix 'format' and erase again."
        for plan in plans
        if (batches := sorted({batch.id for stored in plan.found.unsearched for batch, _ in stored.owners}))
    ]
    if named.hashed_with and any("@" in value for value in request.values):
        not_reached.append(
            f"'{column}' is hashed, so an address with unusual capitals is found only as it was written."
        )
    return Receipt(
        family=[plan.member.entity for plan in plans],
        column=column,
        is_erased=not request.anonymise or column in member.marks.personal,
        has_other_secret=any(secrets - one for one in tried),
        removed=[line for plan in plans for line in _removals(plan)],
        not_reached=not_reached,
    )


def _removals(plan: _Plan) -> Iterator[Removal]:
    entity_id, found = plan.member.entity.id, plan.found

    def own(rows: pa.Table) -> int:
        return len(rows.filter(pc.or_(rows["_is_erased"], rows["_is_anonymous"])))

    for place, is_published in (("raw", True), ("unpublished raw", False)):
        rows = [own(rows) for stored, rows in found.touched() if stored.is_published == is_published]
        if rows or is_published:
            yield Removal(entity_id, place, files=len(rows), rows=sum(rows))
    if found.unreadable:
        yield Removal(entity_id, "unreadable raw", files=len(found.unreadable))
    yield Removal(entity_id, "bronze", rows=own(found.bronze))
    if others := len(found.bronze) - own(found.bronze):
        yield Removal(entity_id, "mentions in bronze", rows=others)

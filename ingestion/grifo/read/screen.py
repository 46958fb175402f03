"""Takes out of raw files what must not be stored: erased people, and the values of columns with `land`."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column
from grifo.config.pii import outer_columns
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier, literal
from grifo.core.types import duckdb_type
from grifo.core.wording import counted
from grifo.journal.records import LandedColumn
from grifo.read import messages
from grifo.read.batch import explain_failure, read_batch
from grifo.read.formats import format_of, own_parts, reading_of
from grifo.read.marks import Marks
from grifo.read.matching import IS_TOMBSTONE, MESSAGE_KEY, Cells, marked_rows
from grifo.read.mentions import mentioning
from grifo.read.naming import bronze_names
from grifo.read.parsed import BLANKED, write_parsed
from grifo.read.part import Field, Part, unreadable
from grifo.read.rows import LocalFile, Rejects, Rows
from grifo.read.scrubbing import Scrub

Known = Mapping[str, LandedColumn]

_PLACE = ("_file_index", "_row_number")
_LINEAGE = {PARENT_ROW: PARENT_ROW, messages.TOMBSTONE: IS_TOMBSTONE}


@dataclass(frozen=True)
class Examined:
    """Files that were read together. `marked` is as `marked_rows` gives it, and `touched` are indexes of files."""

    files: Sequence[LocalFile]
    known: Known
    present: Sequence[LandedColumn]
    rows: int
    rejects: Rejects
    marked: pa.Table
    touched: set[int]

    def marked_in(self, index: int) -> pa.Table:
        return self.marked.filter(pc.equal(self.marked["_file_index"], index))


def examine(
    marks: Marks, files: Sequence[LocalFile], known: Known, scratch: Path, wanted: Sequence[str] = ()
) -> Examined:
    """Only the columns that marks are about, and those `wanted`, are cast to their types."""
    entity = marks.entity
    typed = {*wanted, *(marks.name_now(name) for mark in marks.standing for name in mark.columns)}
    types = {name: column.type for name, column in known.items()} | {c.name: c.type for c in entity.columns if c.type}
    lean = replace(entity, columns=tuple(c if c.name in typed else replace(c, type="string") for c in entity.columns))
    lean_known = {name: one if name in typed else replace(one, type="string") for name, one in known.items()}
    with _reading(marks, files, scratch) as (connection, folder):
        rows = read_batch(connection, lean, files, lean_known, folder, is_read_once=False)
        present = [column for column in rows.columns if column.is_present]
        sql, cells = rows.sql, _cells(rows, present, types, is_one_layout=len(files) == 1 and rows.has_fixed_columns)
        formats = {format_of(entity, file) for file in files}
        if formats == {"messages"} and marks.standing:
            keys = messages.keys(reading_of(connection, entity, known, folder), files[0])
            sql = f"from ({sql}) left join ({keys}) using (_row_number)"
            cells = replace(cells, values={**cells.values, MESSAGE_KEY: MESSAGE_KEY}, texts=[*cells.texts, MESSAGE_KEY])
        marked, count = marked_rows(connection, marks, sql, _PLACE, cells, wanted)
        rejects, touched = rows.rejects(count), set(marked["_file_index"].to_pylist())
        is_broken = bool(rejects.count or rejects.has_broken_quote)
        has_envelope = bool(entity.records and not entity.parent)
        has_more = is_broken or bool(rows.set_aside) or has_envelope or not formats.isdisjoint(("xlsx", "messages"))
        if has_more or "csv" in formats:
            others = [at for at, file in enumerate(files) if at not in touched and format_of(entity, file) != "parquet"]
            found = mentioning(
                connection, marks, [files[at] for at in others], folder, is_broken=is_broken, is_whole=has_more
            )
            touched.update(others[at] for at in found)
        return Examined(files, known, present, count, rejects, marked, touched)


def examine_each(
    marks: Marks, files: Sequence[LocalFile], known: Known, scratch: Path, wanted: Sequence[str] = ()
) -> list[Examined]:
    """Together, which is far quicker, unless one has unparsed records: each must then know its own."""
    together = examine(marks, files, known, scratch, wanted)
    if len(files) == 1 or together.rejects == Rejects():
        return [together]
    return [examine(marks, [file], known, scratch, wanted) for file in files]


def rewrite(
    marks: Marks,
    seen: Examined,
    indexes: Collection[int],
    landed: Collection[Column],
    scratch: Path,
    *,
    hashed: Collection[str] = (),
    is_plain: bool = False,
) -> dict[int, Path]:
    """By index, a file in `scratch` with what may be kept. `hashed` are the columns whose values already are.

    With `is_plain`, it is Parquet with the file's own columns, in place of parsed rows.
    """
    chosen, written = sorted(indexes), {}
    with _reading(marks, seen.files, scratch) as (connection, folder):
        reading = reading_of(connection, marks.entity, seen.known, folder)
        for part, group in own_parts(reading, [seen.files[at] for at in chosen]):
            if len(group) > 1:
                connection.execute(f"create or replace temp table pages as {part.sql}")
                part = replace(part, sql="from pages")
            for file in group:
                marked = seen.marked_in(chosen[file.index]).drop_columns("_file_index")
                connection.register("marked", marked)
                erased = "select _row_number from marked where _is_erased"
                is_kept = f"_file_index = {file.index} and _row_number not in ({erased})"
                sql, is_marked = f"from ({part.sql}) where {is_kept}", marked["_is_erased"].to_pylist().count(False) > 0
                sql = f"from ({sql}) left join marked using (_row_number) order by _row_number" if is_marked else sql
                fields = _scrubbed(part, Scrub(marks, landed, is_marked), seen.known, hashed)
                written[chosen[file.index]] = target = scratch_file(scratch)
                if is_plain:
                    cells = ", ".join(
                        f"{field.text} as {identifier(field.name)}" for field in fields if field.name != BLANKED
                    )
                    connection.execute(f"copy (select {cells} from ({sql})) to {literal(target)} (format parquet)")
                else:
                    write_parsed(connection, replace(part, sql=sql, fields=fields), seen.rejects, target)
    return written


def screen(marks: Marks, files: Sequence[LocalFile], known: Known, scratch: Path) -> list[LocalFile]:
    """Each file itself if it has nothing to hide, or else its parsed rows.

    What cannot be screened is refused and not stored, so the next load takes it again.
    """
    landed = [column for column in marks.entity.columns if column.land]
    screened: list[LocalFile] = []
    try:
        for seen in examine_each(marks, files, known, scratch) if files else ():
            indexes = set(range(len(seen.files))) if landed else seen.touched
            _check_can_be_screened(marks, seen, landed, is_replaced=bool(indexes))
            paths = rewrite(marks, seen, indexes, landed, scratch, hashed=()) if indexes else {}
            screened += (_stand_in(seen, at, paths[at]) if at in paths else one for at, one in enumerate(seen.files))
    except GrifoError as error:
        message = f"{error.message.strip()} Nothing was stored, since erasures and 'land' must be applied first."
        raise GrifoError(message, code=error.code, place=error.place) from None
    return screened


def _stand_in(seen: Examined, index: int, path: Path) -> LocalFile:
    marked = seen.marked_in(index)
    by_key = marked.select(["_key_hash", "_row_number"]).drop_null()
    rows_by_key = dict(zip(*by_key.to_pydict().values(), strict=True))
    left_out = marked["_is_erased"].to_pylist().count(True)
    return LocalFile(path, seen.files[index].origin, is_parsed=True, rows_left_out=left_out, rows_by_key=rows_by_key)


def _check_can_be_screened(marks: Marks, seen: Examined, landed: Sequence[Column], *, is_replaced: bool) -> None:
    entity, rejects, place = marks.entity, seen.rejects, seen.files[0].origin
    is_tolerated = rejects.count <= entity.format.tolerance * (rejects.count + seen.rows)
    if is_replaced and (rejects.has_broken_quote or not is_tolerated):
        message = f"{counted(rejects.count, 'record')} could not be parsed, and would be lost. {rejects.cause}"
        raise unreadable(message, rejects.place)
    present = {column.name for column in seen.present}
    has_fixed_columns = format_of(entity, seen.files[0]) in ("csv", "xlsx", "parquet")
    if present and has_fixed_columns and (missing := [column.name for column in landed if column.name not in present]):
        message = (
            f"The column '{missing[0]}' has 'land' and is missing, so its values may be in another. If it was renamed, "
            "add the new name to its 'source_names'; if it is gone, remove it from the YAML."
        )
        raise GrifoError(message, code="land_column_missing", place=place)
    # A short value cannot be looked for under another name, since it stands in other columns by chance.
    short = (name for mark in marks.standing if mark.is_key or mark.kind == "short" for name in mark.columns)
    missing = [name for name in map(marks.name_now, short) if name not in (*present, PARENT_ROW)]
    familiar = {*seen.known, *entity.primary_key, *(column.name for column in entity.columns)}
    if missing and any(
        one.name not in familiar and not (one.source_name or "").startswith("_") for one in seen.present
    ):
        message = (
            f"An erased person is known by '{missing[0]}', which is missing while another column is new. If it was "
            "renamed, declare it with the new name in its 'source_names'; if not, declare the new columns."
        )
        raise GrifoError(message, code="land_column_missing", place=place)


@contextmanager
def _reading(marks: Marks, files: Sequence[LocalFile], scratch: Path) -> Iterator[tuple[Connection, Path]]:
    """An error has no detail, which could quote what must not be kept."""
    with connect() as connection, tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            yield connection, Path(folder)
        except (GrifoError, duckdb.Error) as error:
            cause = error if isinstance(error, GrifoError) else explain_failure(error, marks.entity, files)
            if not cause:
                raise
            raise GrifoError(cause.message, code=cause.code, place=cause.place or files[0].origin) from None


def _cells(rows: Rows, present: Sequence[LandedColumn], types: Mapping[str, str], *, is_one_layout: bool) -> Cells:
    names = {_LINEAGE.get(column.source_name or "", column.name): column for column in present}
    return Cells(
        values={name: f"{identifier(column.name)}::varchar" for name, column in names.items()},
        misfits={name: f"(_rescued ->> {literal('/' + name)})" for name in names if name in rows.rescuable},
        texts=[name for name, column in names.items() if types.get(name, column.type) in ("string", "json")],
        always_present=list(names) if is_one_layout else (),
    )


def _scrubbed(part: Part, scrub: Scrub, known: Known, hashed: Collection[str]) -> tuple[Field, ...]:
    entity = scrub.marks.entity
    names = bronze_names(part.fields, entity, {name: column.source_name for name, column in known.items()})
    fields, blanked = [], []
    for name, field in zip(names, part.fields, strict=True):
        # The second of two headers that are spelled alike gets a name of its own, and holds the same kind of value.
        if not entity.column(name) and entity.column(entity.bronze_name(field.name)):
            name = entity.bronze_name(field.name)
        if field.name == BLANKED:
            blanked.append(field.text)
        elif field.name == PARENT_ROW or field.name.startswith("_grifo"):
            fields.append(field)
        else:
            fields.append(_scrubbed_field(field, name, scrub, was_hashed=name in hashed))
            if scrub.is_marked:
                inner = (
                    c.name
                    for c in entity.columns
                    if c.name in scrub.marks.personal and name in outer_columns(entity, c.path)
                )
                blanked.append(f"if({scrub.is_blanked(name, field.text)}, {literal(name)}, null)")
                blanked += (f"if(_is_anonymous, {literal(one)}, null)" for one in inner)
    return (*fields, *([Field(BLANKED, f"nullif(concat_ws(',', {', '.join(blanked)}), '')")] if blanked else ()))


def _scrubbed_field(field: Field, name: str, scrub: Scrub, *, was_hashed: bool) -> Field:
    text = scrub.text(name, field.text, was_hashed=str(was_hashed).lower())
    if scrub.land_of(name):
        return Field(field.name, text, name_in_group=field.name_in_group, bronze_name=field.bronze_name)
    if not scrub.is_marked:
        return field
    is_blanked, stand_in = scrub.is_blanked(name, field.text), scrub.stand_in(name, field.text)
    value = f"if({is_blanked}, try_cast({stand_in} as {duckdb_type(field.own_type)}), {field.value})"
    json = field.json and f"if({is_blanked}, to_json({stand_in})::varchar, {scrub.text(name, field.json)})"
    return replace(field, text=text, value=field.value and (text if field.own_type == "json" else value), json=json)

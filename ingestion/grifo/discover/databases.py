"""Drafts an entity for each table of a database."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from grifo.access.redaction import remember
from grifo.access.secrets import resolve
from grifo.config.connection import SourceConnection
from grifo.config.credential import Credential
from grifo.config.entity import Entity, Source
from grifo.config.scalars import REFERENCE
from grifo.core.errors import GrifoError, UsageError, did_you_mean
from grifo.core.scratch import scratch_file
from grifo.discover.constraints import DraftedTable, drafted_table, with_constraints
from grifo.discover.draft import DraftFile, Line
from grifo.discover.entities import draft_entity, entity_name, free_name
from grifo.discover.survey import survey
from grifo.extract.databases import open_database
from grifo.extract.databases.database import Database, Table
from grifo.extract.neighbours import is_among
from grifo.read.rows import LocalFile

# A table with more rows is drafted from so many of them.
SAMPLE_ROWS = 100_000

_URL = re.compile(r"[A-Za-z][\w+]+://")
_ODBC = re.compile(r"(^|;)\s*(driver|dsn|server)\s*=", re.IGNORECASE)
# An address is repeated only if each of its parts is known to be no secret. \0 stands for a reference.
_HARMLESS = re.compile(
    r"\0|sqlite:///.*"
    r"|postgres(ql)?(\+\w+)?://([\w.\0-]+(:\0)?@)?[\w.\0-]*(:(\d+|\0))?/[\w.\0-]*(\?((host|port|user|sslmode)=[\w./-]+&?)+)?"
    r"|(\s*((driver|dsn|server|servername|host|port|database|uid|user|encrypt|trustservercertificate|authentication"
    r"|trusted_connection|sslmode|socket)\s*=[^;=]*|(pwd|password)\s*=\{?\0\}?)(;|$))+",
    re.IGNORECASE,
)


def database_address(root: Path, source: str) -> str | None:
    """None when the source is a path to ordinary files."""
    if re.match("(abfss|s3|https?)://", source):
        raise UsageError("discover reads files on this machine. Copy some here, then change the draft's 'path'.")
    path = root / Path(source).expanduser()
    if os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it takes a name of any length
        with path.open("rb") as file:
            return f"sqlite:///{source}" if file.read(16) == b"SQLite format 3\0" else None
    return source if _URL.match(source) or _ODBC.search(source) or REFERENCE.fullmatch(source) else None


def discover_database(
    root: Path,
    address: str,
    wanted: Sequence[str],
    scratch: Path,
    credential: Credential | None,
    announce: Callable[[str], None],
    existing: Sequence[Entity] = (),
) -> DraftFile:
    """`wanted` names tables, and none means all. `announce` is told of each table before it is read.

    A table that one of the `existing` entities reads is drafted under its name.
    """
    key = "url" if _URL.match(resolve(address, credential)) else "odbc"
    config = [Line("source_type", "relational"), _connection_line(key, address)]
    connection = SourceConnection(url=address) if key == "url" else SourceConnection(odbc=address)
    drafted: list[DraftedTable] = []
    omissions: list[str] = []
    with open_database(root, connection, credential) as database:
        tables = _chosen(database.tables(), wanted)
        for table in tables:
            announce(table.spelling)
            try:
                readers = (entity.name for entity in existing if entity.table and is_among(table, [entity.table]))
                taken = [*(entity.name for entity in existing), *(earlier.draft.name for earlier in drafted)]
                name = next(readers, None) or _free_name(table, tables, taken)
                drafted.append(_draft_table(database, table, name, scratch, omissions))
            except GrifoError as error:
                if len(tables) == 1 or error.transient:
                    raise
                omissions.append(f"Left out {table.spelling}: {error.message}")
        if not drafted:
            raise GrifoError(" ".join(["The database has no table that can be read.", *omissions[:3]]))
        database.accepts_row_security = True
        drafts, unlinked = with_constraints(database, drafted, scratch)
    return DraftFile(config, drafts, [*omissions, *unlinked])


def _connection_line(key: str, address: str) -> Line:
    if _HARMLESS.fullmatch(REFERENCE.sub("\0", address)):
        return Line("connection", {key: address})
    remember(address)
    # The shell has usually put the address on the command line from a variable.
    if variable := next((name for name, value in sorted(os.environ.items()) if value == address), None):
        return Line("connection", {key: f"${{{variable}}}"})
    variable = f"SOURCE_{key.upper()}"
    return Line("connection", {key: f"${{{variable}}}"}, f"set {variable} to the address, which may hold a secret")


def _chosen(tables: list[Table], wanted: Sequence[str]) -> list[Table]:
    def is_called(table: Table, name: str) -> bool:
        return name.lower() in (table.name.lower(), table.spelling.lower())

    for name in wanted:
        if not any(is_called(table, name) for table in tables):
            raise UsageError(f"The database has no table '{name}'.{did_you_mean(name, (t.name for t in tables))}")
    return [table for table in tables if not wanted or any(is_called(table, name) for name in wanted)]


def _free_name(table: Table, tables: Sequence[Table], taken: Sequence[str]) -> str:
    has_namesake = sum(other.name == table.name for other in tables) > 1
    return free_name(entity_name(table.spelling if has_namesake else table.name) or "Table", taken)


def _draft_table(database: Database, table: Table, name: str, scratch: Path, omissions: list[str]) -> DraftedTable:
    entity, work = Entity(name, Source("Draft_Source", "relational")), scratch_file(scratch)
    files = [LocalFile(scratch_file(work), f"{table.spelling}.parquet")]
    try:
        if caveat := _save_visible_rows(database, table, files[0].path):
            omissions.append(caveat)
        found = survey(entity, files, work)
        origin, is_sample = [Line("table", table.spelling)], found.rows == SAMPLE_ROWS
        draft = draft_entity(
            entity, files, found, work, origin, table.primary_key, needs_key=False, is_sample=is_sample
        )
        return drafted_table(table, database.definition(table), draft, found)
    finally:
        shutil.rmtree(work)


def _save_visible_rows(database: Database, table: Table, file: Path) -> str | None:
    """Returns a warning if row security may hide others. Whether to load only these is left to the user."""
    database.accepts_row_security = False
    try:
        database.save_sample(file, table, SAMPLE_ROWS)
    except GrifoError as error:
        if error.code != "row_security":
            raise
        database.accepts_row_security = True
        database.save_sample(file, table, SAMPLE_ROWS)
        return f"{table.spelling} will not load as drafted: {error.message}"
    return None

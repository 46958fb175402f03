"""The search that ends an erasure: each table and column that still has a value, with its remedy.

It reads the lake's files as they lie, and asks no journal which of them count.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from grifo.bronze.raw_store import RAW
from grifo.config.entity import Entity
from grifo.config.environment import Environment, load_environments
from grifo.config.project import Project
from grifo.config.references import references_of
from grifo.core.engine import Connection, Query, connect
from grifo.core.errors import GrifoError
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier
from grifo.core.wording import counted
from grifo.govern.plain_search import Needles, texts_of
from grifo.journal.log import JOURNALS, Journal, folder_of, journaled_tables
from grifo.lake.lakehouse import Lake
from grifo.transform.dependents import read_manifest
from grifo.warehouse.base import Warehouse, unless_empty
from grifo.warehouse.kinds import warehouse_of

_TABLES = "Tables"
_TEXT_BYTES = 2**23
# In upper case, since a Fabric Warehouse minds.
_BASE_TABLES = "select TABLE_SCHEMA, TABLE_NAME from INFORMATION_SCHEMA.TABLES where TABLE_TYPE = 'BASE TABLE'"


@dataclass(frozen=True)
class Leftover:
    """`column` and `rows` are None where files have the value."""

    place: str
    column: str | None
    rows: int | None
    remedy: str

    def __str__(self) -> str:
        facts = (self.place, self.column and f"column {self.column}", self.rows and counted(self.rows, "row"))
        return f"{', '.join(str(fact) for fact in facts if fact)}: {self.remedy}"


class Search:
    """`family` is the entity that `column` is of, and its children."""

    def __init__(
        self, project: Project, family: Sequence[Entity], column: str, values: Sequence[str], secret: str
    ) -> None:
        self._project, self._family, self._column = project, family, column
        self._bronze = Lake.of(project.root, project.environment).bronze
        self._needles = Needles(values, secret)
        self._values = [value.strip().lower() for value in values]
        # By `schema/table`, also under an earlier name: the entity's id, and the entity if the YAML has it.
        self._ids: dict[str, str] = {}
        for table in journaled_tables(self._bronze):
            self._ids["/".join(table)] = ".".join(table)
        self._declared = {_table(entity.id): entity for entity in project.entities}
        for entity in project.entities:
            with suppress(GrifoError):
                earlier = (
                    *Journal.of(self._bronze, entity).state.former_ids,
                    *([entity.former.id] if entity.former else ()),
                )
                self._declared = dict.fromkeys(map(_table, earlier), entity) | self._declared

    def everywhere(self, run_id: str) -> Iterator[Leftover]:
        yield from self._lake(skipped=())
        root, own = self._project.root, warehouse_of(self._project.root, self._project.environment)
        with unless_empty(), own.turn(run_id, lambda _: None):
            yield from self._warehouse(own, None)
        for environment in _readers(self._project):
            # `other_environments` names each, whether or not this machine can read its warehouse.
            with suppress(GrifoError):
                if (other := warehouse_of(root, environment)).file not in (None, own.file):
                    yield from self._warehouse(other, environment)

    def other_entities(self) -> Iterator[Leftover]:
        own = {entity.id for entity in self._family}
        return self._lake(skipped={*map(_table, own), *(key for key, one in self._declared.items() if one.id in own)})

    def limits(self) -> list[str]:
        short = f"A short value was looked for only in '{self._column}', and where that is copied or referenced."
        return [short] if self._needles.short else []

    def _lake(self, skipped: Collection[str]) -> Iterator[Leftover]:
        folders: dict[tuple[str, str], list[str]] = defaultdict(list)
        for top in (_TABLES, RAW, JOURNALS) if self._needles.telling else (_TABLES,):
            for key in self._bronze.keys(top):
                folders["/".join(key.removeprefix(f"{top}/").split("/")[:2]), top].append(key)
        with connect() as connection:
            for (table, top), keys in sorted(folders.items()):
                known = self._known_columns(table) if top == _TABLES else set()
                if table in skipped or not (known or self._needles.telling):
                    continue
                name, found = table.replace("/", "."), self._in_files(connection, keys, known, is_name=top == JOURNALS)
                if top == _TABLES:
                    for column, rows in found.items():
                        shown = self._shown(column)
                        yield Leftover(name, shown, rows if shown else None, self._remedy(table, top, shown))
                elif found:
                    place = f"The {'raw files' if top == RAW else 'journal'} of {name}"
                    yield Leftover(place, None, None, self._remedy(table, top, None))

    def _in_files(
        self, connection: Connection, keys: Sequence[str], known: Collection[str], *, is_name: bool
    ) -> Counter[str]:
        """By column, with '' for the files that have none."""
        found, texts, size = Counter[str](), list[str](), 0
        for key in keys:
            with tempfile.TemporaryDirectory(dir=process_folder()) as folder, suppress(FileNotFoundError):
                file = self._bronze.local_copy(key, Path(folder))
                with suppress(duckdb.InvalidInputException, duckdb.IOException), file.open("rb") as stream:
                    if stream.read(4) == b"PAR1":
                        found += self._needles.in_parquet(connection, file, known)
                        continue
                for text in texts_of(file):
                    texts.append(text)
                    if (size := size + len(text)) > _TEXT_BYTES:
                        found[""] += self._needles.in_texts(connection, texts, is_name=is_name)
                        texts, size = [], 0
        found[""] += self._needles.in_texts(connection, texts, is_name=is_name)
        return +found

    def _warehouse(self, warehouse: Warehouse, other: Environment | None) -> Iterator[Leftover]:
        manifest, first = read_manifest(self._project.root), self._family[0]
        copies = {dependent.name for dependent in manifest.dependents(first)} if manifest else set()
        with warehouse.open_silver() as query:
            for schema, name in sorted(zip(*(cells.to_pylist() for cells in query(_BASE_TABLES).columns), strict=True)):
                relation = f"{identifier(schema)}.{identifier(name)}"
                names = query(f"select * from {relation} where 1 = 0").column_names
                table = "/".join(name.split("__")[:2]) if "_batch_id" in names else ""
                is_snapshot = "dbt_valid_from" in names
                known = self._known_columns(table) | ({self._column} if name in copies else set())
                if not (known or self._needles.telling):
                    continue
                search = self._needles.in_relation if warehouse.file else self._fetched
                for column, rows in search(query, relation, known).items():
                    if other:
                        remedy = f"Delete {warehouse.file}, and build it again with `grifo run --env {other.name}`."
                    elif table in self._ids:
                        remedy = self._remedy(table, _TABLES, column)
                    elif is_snapshot:
                        remedy = f"dbt never rebuilds a snapshot. Run `delete from {schema}.{name} where {column} = …`."
                    else:
                        remedy = f"Run `dbt build --full-refresh --select {name}`, or drop it if no model builds it."
                    yield Leftover(f"{schema}.{name}" + (f" in {other.name}" if other else ""), column, rows, remedy)

    def _fetched(self, query: Query, relation: str, known: Collection[str]) -> Counter[str]:
        """A Warehouse keeps the text of each query, so the values are compared here, a column at a time."""
        found = Counter[str]()
        with connect() as connection:
            for name in query(f"select * from {relation} where 1 = 0").column_names:
                if not name.startswith("_") and (self._needles.telling or name in known):
                    connection.register("fetched", query(f"select {identifier(name)} from {relation}"))
                    found += self._needles.in_relation(
                        lambda sql: connection.sql(sql).to_arrow_table(), "fetched", known
                    )
        return found

    def _known_columns(self, table: str) -> set[str]:
        """Those that hold what the erased column does."""
        first, entity = self._family[0], self._declared.get(table)
        if not entity or not self._needles.short:
            return set()
        references = (one for one in references_of(entity) if one.entity_id == first.id)
        columns = {one.column.name for one in references if first.bronze_name(one.key) == self._column}
        if entity.parent_entity and entity.parent_entity.id == first.id and first.primary_key == (self._column,):
            columns.add(f"parent_{self._column}")
        return columns | ({self._column} if entity.id == first.id else set())

    def _remedy(self, table: str, top: str, column: str | None) -> str:
        if not (entity := self._declared.get(table)):
            return f"The YAML no longer has it. Run `grifo drop {self._ids.get(table, table)} --reason …`."
        is_own = any(entity.id == one.id for one in self._family)
        while entity.parent_entity and not entity.endpoint:
            entity, column = entity.parent_entity, None
        if not is_own:
            where = column if column and not column.startswith("_") else "COLUMN"
            return f"Run `grifo erase {entity.id} --where {where}=… --reason …`, or with --anonymise to keep the rows."
        if top == JOURNALS or column == "_raw_file":
            return "It is a cursor, or the name of a file or column. Change the source, drop the entity, and load anew."
        return "Other rows have it. Erase them by their key, or give that column 'land: drop' and load."

    def _shown(self, column: str) -> str | None:
        """A file with no header makes a name of a value."""
        letters = "".join(filter(str.isalnum, column))
        is_a_value = any(len(one) >= 6 and "".join(filter(str.isalnum, one)) in letters for one in self._values)
        return None if is_a_value else column or None


def other_environments(project: Project) -> list[str]:
    return [
        f"The environment '{one.name}' reads this lake. Build its warehouse anew wherever it has one."
        for one in _readers(project)
    ]


def _readers(project: Project) -> list[Environment]:
    def place(environment: Environment) -> object:
        return (
            environment.bronze.rstrip("/")
            if "://" in environment.bronze
            else (project.root / environment.bronze).resolve()
        )

    own = project.environment
    return [
        one for one in load_environments(project.root).values() if one.name != own.name and place(one) == place(own)
    ]


def _table(entity_id: str) -> str:
    return folder_of(entity_id).removeprefix(f"{JOURNALS}/")

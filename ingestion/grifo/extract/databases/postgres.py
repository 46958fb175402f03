"""PostgreSQL through ADBC, which streams COPY's binary rows into Arrow."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from grifo.core.errors import GrifoError
from grifo.core.sql import subquery
from grifo.extract.databases.arrow import LOCAL_TIME, TEXT, UTC_TIME, Chunk, decimal_type
from grifo.extract.databases.database import (
    Answer,
    Bound,
    Database,
    Definition,
    Table,
    bounds_as,
    cursor_index,
    definition_of,
    where,
)
from grifo.extract.databases.hashing import HASH_BITS
from grifo.extract.window import Window

_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), pa.int64()),
    **{"float4": pa.float32(), "float8": pa.float64(), "bool": pa.bool_(), "bytea": pa.binary()},
    **{"date": pa.date32(), "timestamp": LOCAL_TIME, "timestamptz": UTC_TIME, "json": pa.json_(), "jsonb": pa.json_()},
}
# A server, a database or a role can have a default for each of these, which would change or cut what is read.
_SETTINGS = """
    select count(set_config(name, value, true)) from (values
        ('client_encoding', 'UTF8'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
        ('bytea_output', 'hex'), ('xmlbinary', 'base64'), ('gin_fuzzy_search_limit', '0'),
        ('TimeZone', {0}::text), ('row_security', {1}::text)
    ) setting (name, value)
"""
_POLICIES = """
    select distinct c.relname::text, p.polname::text
    from pg_class c left join pg_policy p on p.polrelid = c.oid and p.polcmd in ('r', '*')
    where c.relrowsecurity and strpos({}::text, 'table "' || c.relname || '"') > 0
    order by 1, 2
"""
# The key is the primary key, or else a unique index of NOT NULL columns. Neither covers the tables that inherit.
_TABLES = """
    select n.nspname::text, c.relname::text, a.attname::text
    from pg_class c
    join pg_namespace n on n.oid = c.relnamespace
    left join lateral (
        select parts from pg_index, lateral (select (indkey::int2[])[0:indnkeyatts - 1] as parts) own
        where indrelid = c.oid and indisunique and indisvalid and indpred is null
            and parts <@ array(select attnum from pg_attribute where attrelid = c.oid and attnotnull)
            and (c.relkind = 'p' or c.oid not in (select inhparent from pg_inherits))
        order by indisprimary desc, indnkeyatts, indexrelid limit 1
    ) k on true
    left join pg_attribute a on a.attrelid = c.oid and a.attnum = any(k.parts)
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition and has_table_privilege(c.oid, 'select')
        and n.nspname !~ '^(pg_|information_schema$)'
    order by 1, 2, array_position(k.parts, a.attnum)
"""
_COLUMNS = """
    select attname::text, attnotnull::int, col_description(attrelid, attnum), obj_description(attrelid, 'pg_class')
    from pg_attribute where attrelid = {}::text::regclass and attnum > 0 and not attisdropped
"""
# A key that points to a partitioned table has a copy for each partition.
_FOREIGN_KEYS = """
    select k.conname::text, n.nspname::text, c.relname::text, own.attname::text, other.attname::text
    from pg_constraint k
    cross join unnest(k.conkey, k.confkey) with ordinality pair (own, other, place)
    join pg_class c on c.oid = k.confrelid and not c.relispartition
    join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute own on own.attrelid = k.conrelid and own.attnum = pair.own
    join pg_attribute other on other.attrelid = k.confrelid and other.attnum = pair.other
    where k.contype = 'f' and k.conrelid = {}::text::regclass
    order by 1, pair.place
"""


class Postgres(Database):
    driver_errors: tuple[type[Exception], ...] = (dbapi.Error, OSError, pa.ArrowException)
    _MARK, _SECOND_MARK = "$1", "$2"

    def __init__(self, url: str, timeout: int) -> None:
        if "connect_timeout=" not in url:
            url += f"{'&' if '?' in url else '?'}connect_timeout={timeout}"
        with self._explained():
            self.connection = dbapi.connect(url)

    def _begin(self) -> None:
        """One transaction keeps every step on one server and its settings from other clients, behind a pool too."""
        self.connection.rollback()
        # With row security off, the server refuses any query that a policy would filter, through a view too.
        self._fetch(_SETTINGS.format(self._MARK, self._SECOND_MARK), self.timezone, str(self.accepts_row_security))

    def _with_hint(self, error: GrifoError, table: str | None) -> GrifoError:
        if error.code != "row_security":
            return super()._with_hint(error, table)
        with self._explained():
            self._begin()
            found = self._fetch(_POLICIES.format(self._MARK), error.detail)
        causes = (
            f" '{name}' has " + (f"the policy '{policy}'." if policy else "no policy, so it shows no row.")
            for name, policy in found
        )
        return GrifoError(error.message + "".join(causes), code=error.code, detail=error.detail)

    def _tables(self, with_keys: bool) -> list[Table]:
        self._begin()
        keys: dict[tuple[str, str], list[str]] = {}
        for schema, name, column in self._fetch(_TABLES):
            keys.setdefault((schema, name), []).extend([column] if column else [])
        return [Table(schema, name, tuple(key)) for (schema, name), key in keys.items()]

    def _definition(self, table: Table) -> Definition:
        self._begin()
        name = self._table_sql(table.spelling)
        columns, links = (self._fetch(sql.format(self._MARK), name) for sql in (_COLUMNS, _FOREIGN_KEYS))
        return definition_of([row[:3] for row in columns], links, comment=next((row[3] for row in columns), None))

    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        self._begin()
        described = self._describe(select)
        # Numbered names stand in for the query's own, which may repeat.
        cells = [f"c{index}" for index in range(len(described))]
        source = f"{subquery(select)} ({', '.join(cells)})"
        types = self._base_types(source, cells)
        readings = [
            self._reading(cell, kind, decimal) for cell, kind, (_, decimal) in zip(cells, types, described, strict=True)
        ]
        condition = ""
        if window:
            index = cursor_index(window, [name for name, _ in described])
            bounds = bounds_as(window, readings[index][1])
            condition = where(window, cells[index], [self._bound(*bound) for bound in bounds])
        items, fields = [], []
        for cell, (name, _), (sql, data_type) in zip(cells, described, readings, strict=True):
            is_text = name in as_text
            items.append(f"{cell}::text" if is_text else sql)
            fields.append(pa.field(name, TEXT if is_text else data_type))
        return fields, self._stream(f"select {', '.join(items)} from {source} {condition}")

    def _hash_sql(self, fields: Sequence[pa.Field]) -> str:
        """Printing a whole row takes longer. The hashes of a row's cells are mixed, so no two changes cancel out."""
        cells = (f"coalesce({self._cell_hash(field, number)}, 0)" for number, field in enumerate(fields, 1))
        return f"(hashint4extended(0, {' # '.join(cells)}) & {2**HASH_BITS - 1})"

    def _cell_hash(self, field: pa.Field, number: int) -> str:
        cell = self.quote(field.name)
        if pa.types.is_integer(field.type):
            # As a seed, all of a bigint counts. Its own hash function would take 2^32 for 1.
            return f"hashint4extended({number}, {cell}::int8)"
        if pa.types.is_floating(field.type) or pa.types.is_temporal(field.type):
            value = f"{cell}::float8" if pa.types.is_floating(field.type) else f"date_part('epoch', {cell})"
            return f"hashint4extended({number}, hashfloat8extended({value}, 0))"
        return f'hashtextextended({cell}::text collate "C", {number})'

    def _base_types(self, source: str, cells: Sequence[str]) -> list[str]:
        """Read off a row of nulls, so that the query does not run. An array or a record counts as `nested`."""
        types = ", ".join(f"({index}, pg_typeof(coalesce({cell}, null))::oid)" for index, cell in enumerate(cells))
        found = self._fetch(f"""
            select case when t.typcategory in ('A', 'C', 'P') then 'nested' else t.typname::text end
            from (select) one left join (select * from {source} limit 0) nulls on true
            cross join lateral (values {types}) cell (number, type) join pg_type t on t.oid = cell.type
            order by cell.number
        """)
        return [name for (name,) in found]

    def _reading(self, cell: str, kind: str, decimal: pa.DataType) -> tuple[str, pa.DataType]:
        if kind == "numeric":
            # The server prints a numeric faster than the driver does.
            return f"{cell}::text", decimal
        if kind == "money":
            return f"{cell}::numeric::text", decimal_type(24, 4)
        if kind == "inet":
            # A cast would add /32 to an address that was stored without it.
            return f"abbrev({cell})", TEXT
        if kind == "nested":
            return f"to_json({cell})::text", pa.json_()
        return (cell, _TYPES[kind]) if kind in _TYPES else (f"{cell}::text", TEXT)

    def _bound(self, operator: str, value: Bound) -> str:
        """COPY takes no parameters, and without COPY the driver holds every row. So the value is bound to a setting."""
        setting = "grifo.low" if operator == ">=" else "grifo.until"
        self._fetch(f"select set_config('{setting}', {self._MARK}, true)", str(value))
        if isinstance(value, int):
            kind = "bigint" if value.bit_length() < 64 else "numeric"
        else:
            kind = "timestamptz" if isinstance(value, datetime) and value.tzinfo else "timestamp"
        return f"{operator} current_setting('{setting}')::{kind}"

    def _fetch(self, sql: str, *parameters: str) -> list[Any]:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql, *([parameters] if parameters else []))
            return list(cursor.fetchall())

    def _describe(self, select: str) -> list[tuple[str, pa.DataType]]:
        """Each column's name, and its type if it turns out to be a numeric."""
        with self.connection.cursor() as cursor:
            schema = cursor.adbc_execute_schema(select)
        sizes = (max(int((field.metadata or {}).get(b"POSTGRESQL:typmod", 0)) - 4, 0) for field in schema)
        return [(name, decimal_type(*divmod(size, 2**16))) for name, size in zip(schema.names, sizes, strict=True)]

    def _stream(self, sql: str) -> Iterator[Chunk]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            for batch in cursor.fetch_record_batch():
                yield batch.columns

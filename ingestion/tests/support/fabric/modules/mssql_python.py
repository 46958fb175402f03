"""Stands in for the Warehouse's driver, so that the real dbt-fabric adapter runs with no tenant.

Each statement must pass the T-SQL rules, and then runs on DuckDB. Every DuckDB file in STAND_IN_FABRIC is a database.
As on Fabric, a statement outside a transaction commits by itself, and an error stops a batch only inside TRY.
A statement fails if it matches the pattern in that folder's file `failing`, and meets another writer once if it matches
that in `conflicting`. A table's comment is its create_date.
"""

import base64
import datetime
import decimal
import json
import os
import re
import threading
from pathlib import Path

import duckdb
from deltalake import write_deltalake
from sqlglot import exp
from sqlglot.schema import MappingSchema

from support.fabric.to_duckdb import MACROS, translate
from support.fabric.tsql_rules import broken_rules, parse


class Error(Exception):
    pass


class DatabaseError(Error):
    pass


class OperationalError(DatabaseError):
    pass


class InternalError(DatabaseError):
    pass


_NEEDS_NO_SEMICOLON = r"(?=\bUSE \[|\bEXEC sp_rename|\bDROP (?:table|view) \[)"
_PIECE = re.compile(rf"'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/|;|{_NEEDS_NO_SEMICOLON}|[^';/UED-]+|.", re.DOTALL)
_KEYWORDS = (
    "server database authentication uid pwd encrypt trustservercertificate connectretrycount connectretryinterval"
)
_SERVICE_PRINCIPAL = {"authentication": "ActiveDirectoryServicePrincipal", "uid": "{client}", "pwd": "{secret}"}
_TRY_CATCH = re.compile(r"(.*?)\bbegin try\b(.*)\bend try\s+begin catch\b(.*)\bend catch\b(.*)", re.DOTALL)
_TYPES = {
    "VARCHAR": str,
    "BLOB": bytes,
    "FLOAT": float,
    "BOOLEAN": bool,
    "INTEGER": int,
    "BIGINT": int,
    "HUGEINT": int,
    "DOUBLE": float,
    "DECIMAL": decimal.Decimal,
    "DATE": datetime.date,
    "TIMESTAMP": datetime.datetime,
}
_TYPE_NAME = """type.split('(')[1].lower().replace('boolean', 'bit').replace('double', 'float')
    .replace('timestamp', 'datetime2').replace('integer', 'int').replace('blob', 'varbinary')"""
# Of a table or a query. Every text is taken to be as wide as a SQL endpoint's.
_COLUMNS = f"""
    select
        column_name as name, {_TYPE_NAME} as system_type_name, 8000 as max_length,
        regexp_extract(type, '(\\d+),', 1).nullif('')::int as precision,
        regexp_extract(type, ',(\\d+)', 1).nullif('')::int as scale,
        true as is_nullable, null::varchar as collation_name, false as is_identity_column
    from (select column_name, column_type as type from (describe {{0}}))"""
_GOLD_TABLES = r"^select name, create_date from sys\.tables where schema_id = schema_id\('(\w+)'\)$"
# Questions to the catalog, and the adapter's own commands, which are not checked.
_CATALOG = {
    r"^select name, collation_name from sys\.databases$": "select name, d.collation as collation_name from databases d",
    r"^select data_lake_log_publishing_desc as": "select publishing from databases where name = current_database()",
    _GOLD_TABLES: """
        select table_name as name, coalesce(comment, '2026-01-01')::timestamp as create_date from duckdb_tables()
        where database_name = current_database() and schema_name = '{0}'""",
    r"^USE \[(.+)\]$": 'use "{0}"',
    r"^SET LOCK_TIMEOUT": "",
    r"^BEGIN TRANSACTION$": "begin",
    r"FROM sys\.(key_constraints|columns AS c\s+INNER JOIN sys\.index_columns)": "select 1 as name limit 0",
    r"CREATE SCHEMA \[(\w+)\]": "create schema if not exists {0}",
    r"^EXEC sp_rename\s+'\[?(\w+)]?\.\[?(\w+)]?',\s+'(\w+)'": "alter table {0}.{1} rename to {2}",
    r"from sys\.sql_expression_dependencies|from sys\.objects as f\s+where f\.type_desc(?!.*base)": "select 1 limit 0",
    r"from sys\.tables.*? like '(\w+)'": """
        select
            table_catalog as database, table_name as name, table_schema as schema,
            if(table_type = 'VIEW', 'view', 'table')
        from information_schema.tables where table_catalog = current_database() and table_schema = '{0}'""",
    r"from INFORMATION_SCHEMA\.TABLES$": """
        select table_schema, table_name from information_schema.tables where table_catalog = current_database()""",
    r"from INFORMATION_SCHEMA\.TABLES where TABLE_TYPE = 'BASE TABLE'$": """
        select table_schema, table_name from information_schema.tables
        where table_catalog = current_database() and table_type = 'BASE TABLE'""",
    r"from sys\.schemas": "select schema_name from duckdb_schemas() where database_name = current_database()",
    r"from sys\.columns.*object_id\('\[(\w+)\]\.\[(\w+)\]\.\[(\w+)\]'\)": _COLUMNS.format("{0}.{1}.{2}"),
}

_guard = threading.RLock()
_translations = {}


def connect(address, attrs_before, **_):
    settings = {key.lower(): value for key, _, value in (part.partition("=") for part in address.split(";"))}
    if unknown := settings.keys() - _KEYWORDS.split():
        raise Error(f"Unknown keyword {unknown}")
    if not (_is_for_sql(attrs_before[1256]) if attrs_before else _SERVICE_PRINCIPAL.items() <= settings.items()):
        raise DatabaseError("Login failed")
    with _guard:
        return _Connection(settings["database"])


def _is_for_sql(attribute):
    claims = attribute[4:].decode("utf-16-le").split(".")[1]
    return json.loads(base64.urlsafe_b64decode(claims + "=="))["asked_for"] == "https://database.windows.net"


class _Connection:
    def __init__(self, database):
        self.folder = Path(os.environ["STAND_IN_FABRIC"])
        self.engine = duckdb.connect(":memory:fabric", config={"threads": 1, "autoinstall_known_extensions": False})
        for file in self.folder.glob("*.duckdb"):
            self.engine.execute(f"attach if not exists '{file}'")
        self.engine.execute(f'use "{database}"; {MACROS}')
        self.engine.execute(f"create temp view databases as from '{self.folder / 'databases.json'}'")

    def cursor(self):
        return _Cursor(self)

    def add_output_converter(self, *_):
        pass

    def close(self, *_):
        self.engine.close()

    def __enter__(self):
        return self

    __exit__ = close


class _Cursor:
    messages, rowcount, description = (), -1, None

    def __init__(self, connection):
        self._engine, self._log = connection.engine, connection.folder / "statements.jsonl"
        self._failing, self._conflicting = connection.folder / "failing", connection.folder / "conflicting"

    def execute(self, batch, bindings=()):
        before, tried, handler, after = found.groups() if (found := _TRY_CATCH.match(batch)) else (batch, "", "", "")
        with _guard:
            errors = list(self._errors_of(before, bindings))
            if (caught := next(self._errors_of(tried, bindings), None)) and "throw" in _statements(handler):
                raise caught
            errors += self._errors_of(after, bindings)
        if errors:
            raise errors[0]
        return self

    def _errors_of(self, batch, bindings):
        for sql in _statements(batch):
            try:
                if self._failing.exists() and re.search(self._failing.read_text(), sql):
                    raise DatabaseError("The connection to a compute node was lost.")
                if self._conflicting.exists() and re.search(self._conflicting.read_text(), sql):
                    self._conflicting.unlink()
                    self._engine.rollback()
                    raise DatabaseError("Snapshot isolation transaction aborted due to update conflict.")
                self._run(sql, bindings)
            except duckdb.CatalogException as error:
                yield DatabaseError(f"Invalid object name. {error}")
            except (duckdb.Error, DatabaseError) as error:
                yield DatabaseError(str(error))

    def _run(self, sql, bindings):
        if wrapped := re.fullmatch(r"EXEC\('(.*?);?'\)", sql, re.DOTALL):
            (sql,) = _statements(wrapped[1].replace("''", "'"))
        if ending := re.fullmatch(r"IF @@TRANCOUNT > 0 (COMMIT|ROLLBACK) TRANSACTION", sql):
            self._end_transaction(ending[1])
            return
        if listed := re.match(_GOLD_TABLES, sql):
            self._publish_gold(listed[1])
        known = (own.format(*found.groups()) for sign, own in _CATALOG.items() if (found := re.search(sign, sql, re.S)))
        if described := re.fullmatch(r"EXEC sys\.sp_describe_first_result_set @tsql = N'(.*)'", sql, re.DOTALL):
            (query,) = _statements(described[1].replace("''", "'"))
            translated = f"select *, false as is_hidden from ({_COLUMNS.format(self._translate(query))})"
        elif (translated := next(known, None)) is None:
            translated = _translations.get(sql) or _translations.setdefault(sql, self._translate(sql))
        if re.match(r"(?i)\s*(select|with)", translated):
            rows = self._engine.sql(translated)
            kinds = (_TYPES[str(kind).partition("(")[0]] for kind in rows.types)
            self.description, self._table = list(zip(rows.columns, kinds, strict=True)), rows.to_arrow_table()
        elif translated:
            self._engine.execute(translated, bindings)

    def _end_transaction(self, how):
        try:
            self._engine.execute(how)
        except duckdb.TransactionException as error:
            if "no transaction is active" not in str(error):
                raise

    def _publish_gold(self, schema):
        due = """
            select onelake, table_name from databases join duckdb_tables() on name = database_name
            where publishes and name = current_database() and schema_name = ?"""
        for onelake, name in self._engine.execute(due, [schema]).fetchall():
            rows = self._engine.table(f"{schema}.{name}").to_arrow_table()
            write_deltalake(f"{onelake}/Tables/{schema}/{name}", rows, mode="overwrite", schema_mode="overwrite")

    def _translate(self, sql):
        tree, tokens = parse(sql)
        query, schema = tree.expression if isinstance(tree, exp.Create) else tree, {}
        for table in query.find_all(exp.Table) if isinstance(query, exp.Query) else ():
            if table.db:
                database = table.catalog or self._engine.execute("select current_database()").fetchall()[0][0]
                table.set("catalog", exp.to_identifier(database))
                relation = self._engine.table(f"{database}.{table.db}.{table.name}")
                columns = dict(zip(relation.columns, map(str, relation.types), strict=True))
                schema.setdefault(database, {}).setdefault(table.db, {})[table.name] = columns
        if broken := broken_rules(sql, tree, tokens, MappingSchema(schema, dialect="duckdb")):
            raise DatabaseError(f"Fabric would refuse this: {broken}")
        with self._log.open("a") as log:
            log.write(json.dumps(sql) + "\n")
        return translate(tree)

    def arrow(self):
        return self._table

    def fetchall(self):
        return list(zip(*(column.to_pylist() for column in self._table.columns), strict=True))

    def nextset(self):
        return False

    def close(self):
        pass


def _statements(batch):
    pieces = (piece for piece in _PIECE.findall(batch) if not piece.startswith(("--", "/*")))
    marked = "".join("\0" if piece in (";", "") else piece for piece in pieces)
    return [sql.strip() for sql in marked.split("\0") if sql.strip()]

"""Real PostgreSQL, directly and through ODBC; MariaDB through ODBC; SQLite."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from grifo.config.connection import SourceConnection
from grifo.core.engine import connect, fetch_rows
from grifo.core.errors import GrifoError
from grifo.core.names import snake_case
from grifo.extract.databases import open_database
from grifo.extract.databases.arrow import UNSIZED_DECIMAL, exact_batch
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from support import shared
from support.databases import PASSWORD, mariadb_server, postgres_server
from support.searching import places_holding
from support.servers import free_port


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with mariadb_server() as server:
        yield server


class Source:
    """A database with no `orders` table yet, and a project that reads from it."""

    def __init__(self, kind, request):
        self.kind, self.project = kind, request.getfixturevalue("project")
        self.key = "odbc" if "odbc" in kind else "url"
        if kind == "sqlite":
            self.address, self.run = "sqlite:///shop.db", self._run_sqlite
        else:
            self.server = request.getfixturevalue(kind.split()[0])
            self.address, self.run = getattr(self.server, self.key), self.server.run
        self.set_address = lambda address: request.getfixturevalue("monkeypatch").setenv("SHOP", address)
        self.set_address(self.address)
        self.config = {"source_type": "relational", "connection": {self.key: "${SHOP}"}}
        self.project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 2, backoff: 0s}")
        self.run("drop table if exists orders")

    def _run_sqlite(self, *statements):
        with closing(sqlite3.connect(self.project.root / "shop.db")) as connection:
            connection.executescript(";".join(statements))

    def declare(self, **entity):
        self.project.declare(config=self.config, **({} if "query" in entity else {"table": "orders"}) | entity)

    def open(self):
        return open_database(self.project.root, SourceConnection(**self.config["connection"]))

    def read(self, **what):
        with self.open() as database:
            database.save(self.project.root / "out.parquet", **what)
        return pq.read_table(self.project.root / "out.parquet").to_pylist()

    def rows(self, columns="*", table="orders"):
        """Bronze, as Python values."""
        with connect() as connection:
            select = table_select(connection, Lakehouse(self.project.root, "lake/bronze"), "sales_shop", table, {})
            return fetch_rows(connection, f"select {columns} from ({select}) order by _batch_seq, _row_number")

    def values(self, column):
        return [row[column] for row in self.rows(column)]


def sources(*kinds):
    return pytest.mark.parametrize("source", kinds, indirect=True)


@pytest.fixture
def source(request):
    return Source(request.param, request)


POSTGRES = ("postgres", "postgres odbc")
SERVERS = (*POSTGRES, "mariadb odbc")
ALL = (*SERVERS, "sqlite")
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MOMENT = datetime(2024, 5, 1, 8, 0, 0, 123456, UTC)


def assert_arrive(source, cases):
    """Each case is a type, a literal and what Bronze must hold. A row of nulls follows."""
    columns = ", ".join(f"c{index} {kind}" for index, (kind, _, _) in enumerate(cases))
    values = ", ".join(literal for _, literal, _ in cases)
    source.run(
        f"create table orders ({columns})", f"insert into orders values ({values}), ({'null, ' * (len(cases) - 1)}null)"
    )
    source.declare()
    source.project.ingest()
    row, nulls = source.rows("columns('^c\\d')")
    assert [(kind, value) for (kind, _, _), value in zip(cases, row.values(), strict=True)] == [
        (k, v) for k, _, v in cases
    ]
    assert [isinstance(value, type(case[2])) for value, case in zip(row.values(), cases, strict=True)] == [True] * len(
        cases
    )
    assert set(nulls.values()) == {None}


@sources(*POSTGRES)
def test_postgres_types(source):
    source.run("drop type if exists mood", "create type mood as enum ('calm')")
    source.run("drop domain if exists price", "create domain price as numeric(6,2)")
    cases = [
        ("bigint", "9223372036854775807", 2**63 - 1),
        ("smallint", "-3", -3),
        (
            "numeric(38,10)",
            "1234567890123456789012345678.0123456789",
            Decimal("1234567890123456789012345678.0123456789"),
        ),
        ("numeric", "0.000000000000000001", Decimal("1e-18")),
        ("numeric", "0.33333333333333333333", "0.33333333333333333333"),
        ("numeric", "3 / 2.000000000000000000000", Decimal("1.5")),
        ("numeric", "340282366920938463463374607431768211457", "340282366920938463463374607431768211457"),
        ("numeric(50,0)", "1e45", "1" + "0" * 45),
        ("numeric(5,2)", "'NaN'", "NaN"),
        ("price", "12.5", Decimal("12.50")),
        ("money", "12.34", Decimal("12.34")),
        ("real", "0.1", 0.1),
        ("float8", "0.30000000000000004", 0.1 + 0.2),
        ("boolean", "false", False),
        ("text", "e'ñ😀\\n''x'", "ñ😀\n'x"),
        ("text", "repeat('long ', 4000)", "long " * 4000),
        ("text", "''", ""),
        ("bytea", "'\\x00ff'", b"\0\xff"),
        ("uuid", f"'{UUID}'", UUID),
        ("jsonb", """'{"a": [1.10]}'""", '{"a": [1.10]}'),
        ("json", """'{"a":1}'""", '{"a":1}'),
        ("int[]", "'{1,null}'", "[1,null]"),
        ("date", "'0001-01-01'", date.min),
        ("date", "'infinity'", "infinity"),
        ("timestamp", "'9999-12-31 23:59:59.999999'", datetime.max.replace(tzinfo=UTC)),
        ("timestamp", "'-infinity'", "-infinity"),
        ("timestamptz", "'2024-05-01 10:00:00.123456+02'", MOMENT),
        ("timestamptz", "'0001-01-01 00:00:00+00'", datetime.min.replace(tzinfo=UTC)),
        ("time", "'10:00:00.5'", "10:00:00.5"),
        ("interval", "'1 month 2 days'", "1 mon 2 days"),
        ("inet", "'10.1.0.0/16'", "10.1.0.0/16"),
        ("inet", "'10.0.0.1'", "10.0.0.1"),
        ("inet", "'::1'", "::1"),
        ("cidr", "'10.0.0.1/32'", "10.0.0.1/32"),
        ("mood", "'calm'", "calm"),
    ]
    assert_arrive(source, cases)


@sources("mariadb odbc")
def test_mariadb_types(source):
    cases = [
        ("int unsigned", "4294967295", 2**32 - 1),
        ("bigint", "-9223372036854775808", -(2**63)),
        ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
        ("int(5) zerofill", "42", 42),
        ("decimal(30,10)", "12345678901234567890.0123456789", Decimal("12345678901234567890.0123456789")),
        ("decimal(8,2) zerofill", "12.5", Decimal("12.50")),
        ("decimal(65,30)", "1e-30", "0." + "0" * 29 + "1"),
        ("float", "0.1", 0.1),
        ("double", "0.30000000000000004", 0.1 + 0.2),
        ("bit(1)", "0", False),
        ("text", "'ñ😀'", "ñ😀"),
        ("varchar(9)", r"'ab\0cd'", "ab\0cd"),
        ("text charset latin1", r"repeat('é\0', 4000)", "é\0" * 4000),
        ("mediumtext", "repeat('long😀', 4000)", "long😀" * 4000),
        ("blob", "x'00ff'", b"\0\xff"),
        ("uuid", f"'{UUID}'", UUID),
        ("json", """'{"a": 1}'""", '{"a": 1}'),
        ("date", "'0001-01-01'", date.min),
        ("date", "'0000-00-00'", "0000-00-00"),
        ("datetime(6)", "'9999-12-31 23:59:59.999999'", datetime.max.replace(tzinfo=UTC)),
        ("timestamp(6) null", "'2024-05-01 17:00:00.123456'", MOMENT),
        ("time(1)", "'100:00:00.5'", "100:00:00.5"),
    ]
    assert_arrive(source, cases)


@sources("sqlite")
def test_sqlite_types(source):
    cases = [
        ("integer", "9223372036854775807", 2**63 - 1),
        ("integer", "2.75", 2.75),
        ("integer", "'n/a'", "n/a"),
        ("numeric(10,2)", "0.99", Decimal("0.99")),
        ("numeric(10,2)", "0.999", "0.999"),
        ("real", "0.30000000000000004", 0.1 + 0.2),
        ("boolean", "1", True),
        ("boolean", "2", 2),
        ("text", "'007'", "007"),
        ("text", "'ab' || char(0) || 'cd'", "ab\0cd"),
        ("blob", "x'00ff'", b"\0\xff"),
        ("date", "'2024-05-01'", date(2024, 5, 1)),
        ("date", "'2024-05-01 10:00'", "2024-05-01 10:00"),
        ("datetime", "'2024-05-01T10:00:00.123456+02:00'", MOMENT),
        ("datetime", "1714550400", 1714550400),
        ("", "5", 5),
    ]
    assert_arrive(source, cases)


@sources("sqlite")
def test_sqlite_loses_no_value_of_a_mixed_column(source):
    source.run(
        "create table orders (mixed, large)",
        "insert into orders values (1, 9007199254740993), (0.30000000000000004, 0.5), ('007', null), (x'00ff', null)",
    )
    source.declare()
    source.project.ingest()
    assert source.values("mixed") == ["1", "0.30000000000000004", "007", "\\x00ff"]
    assert source.values("large") == ["9007199254740993", "0.5", None, None]


@sources("sqlite")
def test_extreme_dates_keep_their_years(source):
    days = "('0001-01-01'), ('2024-05-01'), ('9999-12-31 23:59:59.9999999')"
    source.run("create table orders (due datetime)", f"insert into orders values {days}")
    source.declare()
    source.project.ingest()
    assert [value.year for value in source.values("due")] == [1, 2024, 9999]


@pytest.mark.parametrize(
    "value", [0.1, -0.0, 1e15, 1e16, 1e-5, 1e-7, 7, "007", "1.", Decimal("1.50"), Decimal("0E-10"), Decimal("1E+3")]
)
def test_a_decimal_is_the_same_beside_one_with_an_exponent(value):
    """An exponent sends its whole chunk the careful way."""
    schema = pa.schema([("v", UNSIZED_DECIMAL)])
    alone, beside = (exact_batch([values], schema)[0][0].as_py() for values in ([value, 1], [value, 1e-9]))
    assert alone == beside == Decimal(str(value))


@sources(*POSTGRES, "sqlite")
def test_decimal_growth(source):
    source.run("create table orders (id int, amount numeric)", "insert into orders values (1, 1.5)")
    source.declare(primary_key=["id"], load={"mode": "delta", "cursor": "id"})
    source.project.ingest()
    source.run("insert into orders values (2, 1234.567)")
    source.project.ingest()
    assert source.values("amount") == [Decimal("1.5"), Decimal("1234.567")]
    assert source.project.findings() == []
    source.run("insert into orders values (3, 1e30)")
    source.project.ingest()
    assert Decimal(json.loads(source.values("_rescued")[2])["amount"]) == Decimal("1e30")
    assert ("type_changed", "amount") in source.project.findings()


@sources("postgres")
def test_a_column_that_fell_back_to_text_stays_text_and_a_real_retype_is_found(source):
    source.run("create table orders (share numeric, code text)", "insert into orders values (1 / 3.0, '1')")
    source.declare()
    source.project.ingest()
    source.run("update orders set share = 0.5", "alter table orders alter code type int using code::int")
    source.project.ingest()
    assert source.values("share") == ["0.33333333333333333333", "0.5"]
    assert source.project.findings() == [("type_changed", "code")]


@sources(*SERVERS)
@pytest.mark.parametrize("kind", ["zoned", "local", "date"])
def test_time_cursors_are_bound_in_the_column_s_own_terms(source, kind):
    is_mariadb = source.kind == "mariadb odbc"
    zoned, local = ("timestamp(6)", "datetime(6)") if is_mariadb else ("timestamptz", "timestamp")
    data_type, clock = {"zoned": zoned, "local": local, "date": "date"}[kind], " 10:00:00.5" * (kind != "date")
    source.run(
        f"create table orders (id int, changed {data_type} null)",
        f"insert into orders values (1, '2024-01-01{clock.replace('10', '23')}'), (2, '2024-01-02{clock}')",
    )
    load = {"mode": "delta", "cursor": "Changed", "lookback": "0s"}
    source.declare(primary_key=["id"], load=load, timezone="America/Mexico_City")
    source.project.ingest()
    source.run(f"insert into orders values (3, '2024-01-02{clock}'), (4, null)")
    (batch,) = source.project.ingest()
    assert (batch["rows_read"], batch["rows_skipped"]) == (3, 1)
    assert source.values("id") == [1, 2, 3, 4]


@sources(*ALL)
def test_odd_names_are_quoted_and_a_query_may_end_as_people_end_it(source):
    with source.open() as database:
        table, column = database.quote("Odd'\"`; t.x"), database.quote('Año ?%s $1 `"Id')
    source.run(
        f"drop table if exists {table}", f"create table {table} (n int, {column} int, primary key ({column}, n))"
    )
    source.run(f"insert into {table} values (1, 7)")
    file = source.project.root / "out.parquet"
    with source.open() as database:
        (found,) = (table for table in database.tables() if table.name.startswith("Odd"))
        assert sorted(found.primary_key) == ['Año ?%s $1 `"Id', "n"]
        assert database.save(file, table=found.spelling) == 1
        assert pq.read_table(file).to_pylist() == [{"n": 1, 'Año ?%s $1 `"Id': 7}]
    for ending in (";\n", " -- the end", "; -- the end\n"):
        load = {"mode": "delta", "cursor": "n", "start": "1"}
        source.declare(
            query=f"with t as (select * from {table}) select * from t where 'a%' like 'a%'{ending}",
            primary_key=["n"],
            load=load,
        )
        source.project.ingest()
    assert source.values("n") == [1]


@sources("sqlite")
def test_a_snapshot_lands_when_it_differs_and_is_held_when_empty(source):
    source.run("create table orders (id int)", "insert into orders values (1), (2)")
    source.declare(load={"mode": "snapshot"})
    statuses = []
    for change in ("select 1", "select 1", "delete from orders where id = 1", "delete from orders"):
        source.run(change)
        statuses += [batch["status"] for batch in source.project.ingest(expect=None)]
    assert statuses == ["published", "no_change", "published", "quarantined"]


@sources(*POSTGRES)
def test_a_database_dropped_mid_read_lands_nothing(source):
    source.run("create table orders as select generate_series(1, 30000) as id")
    dying = "select id, case when id = 25000 then pg_terminate_backend(pg_backend_pid()) end as dies from orders"
    delta = {"primary_key": ["id"], "load": {"mode": "delta", "cursor": "id"}}
    source.declare(query=dying, **delta)
    (failed,) = source.project.ingest(expect=1)
    assert "broke off" in failed["message"]
    assert source.project.values("select attempt from control.activity_log order by 1") == [1, 2]
    assert not (source.project.root / "lake/bronze/Files/raw").exists()
    source.declare(**delta)
    assert source.project.ingest()[0]["rows_landed"] == 30000


@sources(*SERVERS)
def test_failures_are_explained_and_show_no_password(source):
    source.run("create table orders (id int)")
    with source.open() as database:
        quoted = database.quote(PASSWORD)
    broken = [
        (source.address.replace(PASSWORD, f"{PASSWORD}2"), {}, "refused the sign-in"),
        (source.address.replace(str(source.server.port), str(free_port())), {}, "could not be reached"),
        (source.address, {"table": "ordres"}, "Did you mean 'orders'"),
        (source.address, {"query": f"select {quoted} from orders"}, "refused the query"),
    ]
    if source.key == "url":
        broken.append((source.address.replace(PASSWORD, f"%zz{PASSWORD}"), {}, "malformed"))
    else:
        broken.append((source.address.replace("Unicode", "Absent"), {}, "not installed"))
    for address, entity, words in broken:
        source.set_address(address)
        source.declare(**entity)
        result = source.project.grifo("ingest", expect=1)
        assert words in " ".join(result.err.split())
        assert PASSWORD not in result.out + result.err
    assert places_holding(source.project.root / "lake", PASSWORD) == []
    assert places_holding(source.project.root / "lake", "***"), "the driver's own words are kept, redacted"


@sources(*SERVERS)
def test_a_password_may_hold_the_address_s_own_punctuation(source, monkeypatch):
    password = "p@ss;w/rd}%41 #?"
    user = "odd@'127.0.0.1' identified by" if source.kind == "mariadb odbc" else "odd password"
    source.run(f"drop user if exists {user.split()[0]}", f"create user {user} '{password}'")
    monkeypatch.setenv("ODD", password)
    address = source.address.replace(PASSWORD, "${ODD}").replace("grifo", "odd").replace("shop", "information_schema")
    with open_database(Path(), SourceConnection(**{source.key: address})) as database:
        assert database.save(source.project.root / "one.parquet", query="select 1 as one") == 1


@sources(*POSTGRES)
def test_rows_are_streamed(source):
    """Had the driver read the whole answer first, the error at its end would come before any row."""
    query = "select repeat('x', 1000) as filler, 1 / (60000 - n) as late from generate_series(1, 60000) n"
    file = source.project.root / "out.parquet"
    with source.open() as database, pytest.raises(GrifoError, match="refused the query"):
        database.save(file, query=query)
    assert pq.read_metadata(file).num_rows > 0


@pytest.fixture
def reader(source):
    """Signs in to PostgreSQL as a user who owns nothing, and may read all."""
    source.run(f"create user reader password '{PASSWORD}' in role pg_read_all_data")
    source.set_address(source.address.replace("grifo", "reader"))
    yield
    source.run("drop owned by reader cascade", "drop user reader")


@sources(*POSTGRES)
def test_row_security_fails_the_load_until_it_is_accepted(source, reader):
    source.run("create table orders as select generate_series(1, 100) as id")
    load = {"mode": "delta", "cursor": "id", "deletes": {"scan_every": "0s"}}
    source.declare(primary_key=["id"], load=load)
    source.project.ingest()
    source.run("alter table orders enable row level security")
    assert "'orders' has no policy" in source.project.ingest(expect=1)[0]["message"]
    source.run("create policy recent on orders using (id > 5)")
    assert "the policy 'recent'" in source.project.ingest(expect=1)[0]["message"]
    assert len(source.rows()) == 100, "no deletion landed"
    source.run("create view seen as select * from orders", "alter view seen owner to reader")
    for what in ({"table": "seen"}, {"query": "select count(*) from orders"}):
        with pytest.raises(GrifoError, match=r"accept_row_security.*the policy 'recent'"):
            source.read(**what)
    draft = source.project.grifo("discover", "${SHOP}", "--table", "orders")
    assert "95 rows" in draft.out
    assert "the policy 'recent'" in " ".join(draft.err.split())

    source.run("alter user reader bypassrls")
    assert len(source.read(table="seen")) == 100
    source.run("alter user reader nobypassrls", "alter user reader set row_security = off")
    source.config["connection"]["accept_row_security"] = True
    source.declare(name="Seen", table="seen")
    assert source.project.ingest()[0]["rows_landed"] == 95


@sources(*POSTGRES)
def test_postgres_defaults_change_no_value(source, reader):
    defaults = {"datestyle": "'SQL, DMY'", "intervalstyle": "iso_8601", "extra_float_digits": -9}
    defaults |= {"bytea_output": "escape", "client_encoding": "latin1"}
    source.run(*(f"alter user reader set {name} = {value}" for name, value in defaults.items()))
    cases = [
        ("text", "'ñ😀'", "ñ😀"),
        ("interval", "'2 days'", "2 days"),
        ("daterange", "'[2024-05-01,)'", "[2024-05-01,)"),
        ("float8[]", "'{0.30000000000000004}'", "[0.30000000000000004]"),
        ("bytea[]", r"array['\x41'::bytea]", r'["\\x41"]'),
        ("timestamptz[]", "'{2024-05-01 08:00Z}'", '["2024-05-01T08:00:00+00:00"]'),
    ]
    assert_arrive(source, cases)


@sources(*POSTGRES)
def test_a_query_s_local_time_is_in_the_entity_s_zone(source):
    source.declare(query=f"select '{MOMENT}'::timestamptz::timestamp as seen", timezone="America/Lima")
    source.project.ingest()
    assert source.values("seen") == [MOMENT]


@sources(*POSTGRES)
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_text_arrives_from_any_encoding(source, encoding):
    source.run("drop database if exists old", f"create database old encoding '{encoding}' template template0")
    old = replace(source.server, database="old")
    old.run("create table señas (año text primary key)", "insert into señas values ('José'), ('Ã©')")
    source.set_address(getattr(old, source.key))
    assert source.read(table="señas") == [{"año": "José"}, {"año": "Ã©"}]
    with source.open() as database:
        assert [(table.name, table.primary_key) for table in database.tables()] == [("señas", ("año",))]
    if encoding == "SQL_ASCII":
        old.run(r"create table mixed as select convert_from('\x4a6f73e9', 'SQL_ASCII') as name")
        with pytest.raises(GrifoError, match="encoding") as raised:
            source.read(table="mixed")
        remedy = raised.value.message.partition("'query': ")[2].rstrip(".")
        assert source.read(query=f"select {remedy} as name from mixed") == [{"name": "José"}]


@pytest.fixture
def set_global(mariadb):
    names = []

    def change(**values):
        names.extend(values)
        mariadb.run("set " + ", ".join(f"global {name} = {value}" for name, value in values.items()))

    yield change
    mariadb.run("set " + ", ".join(f"global {name} = default" for name in names))


@sources("mariadb odbc")
def test_mariadb_defaults_cut_and_change_nothing(source, set_global):
    source.run(
        "create table orders (id int, code char(5), seen timestamp null) with system versioning",
        "insert into orders select seq, 'ñ', null from seq_1_to_50",
    )
    set_global(
        sql_select_limit=10,
        group_concat_max_len=4,
        max_recursive_iterations=5,
        sql_mode="'ORACLE,PAD_CHAR_TO_FULL_LENGTH'",
        tx_isolation="'READ-UNCOMMITTED'",
        system_versioning_asof="'2001-01-01 00:00:00'",
    )
    with source.open() as writer:
        writer.connection.execute("start transaction")
        writer.connection.execute("insert into orders (id) values (51)")
        assert source.read(table="orders") == [{"id": n, "code": "ñ", "seen": None} for n in range(1, 51)]
    steps = "with recursive r as (select 1 as n union all select n + 1 from r where n < 2000)"
    (row,) = source.read(query=f"{steps} select group_concat(n) as steps from r")
    assert len(row["steps"].split(",")) == 2000


@sources("mariadb odbc")
def test_a_result_that_mariadb_cuts_with_a_warning_fails(source):
    with pytest.raises(GrifoError, match="max_allowed_packet"):
        source.read(query="select seq, repeat('x', seq * @@max_allowed_packet) is null as lost from seq_0_to_2")


@sources(*ALL)
def test_a_query_s_order_is_kept(source):
    """Rows of unlike sizes, since MariaDB fills the gaps in a temporary table's pages with later ones."""
    rows = ", ".join(f"({n}, {n * 37 % 301}, '{'x' * (n * 977 % 3000)}')" for n in range(1, 301))
    source.run("create table orders (id int, seq int, note text)", f"insert into orders values {rows}")
    union = "select * from orders where id < 99 union all select * from orders where id >= 99"
    for query, count in {
        "select * from orders o order by o.seq desc": 300,
        "select * from orders ORDER\nBY seq desc limit 200 -- the newest": 200,
        f"{union} order by seq desc": 300,
        f"{union} order by 2 desc limit 200 offset 0": 200,
        f"select * from ({union}) u order by u.seq desc": 300,
    }.items():
        assert [row["seq"] for row in source.read(query=query)] == list(range(300, 300 - count, -1)), query
    source.run("create view sorted as select * from orders order by seq")
    assert [row["seq"] for row in source.read(table="sorted")] == list(range(1, 301))
    source.run("drop view sorted")
    load = {"mode": "delta", "cursor": "id", "start": "2"}
    source.declare(query="select id, note, seq from orders order by seq", primary_key=["id"], load=load)
    source.project.ingest()
    assert source.values("seq") == [n for n in range(1, 301) if n != 37]


@sources("mariadb odbc")
def test_a_scan_reads_a_timestamp_key_as_the_load_did(source):
    source.run("create table orders (id int, seen timestamp)", "insert into orders values (1, '2024-05-01 10:00')")
    load = {"mode": "delta", "cursor": "id", "deletes": {"scan_every": "0s"}}
    source.declare(primary_key=["id", "seen"], load=load, timezone="America/Lima")
    source.project.ingest()
    assert {batch["status"] for batch in source.project.ingest()} == {"no_change"}


def assert_causes(source, causes):
    for query, cause in causes.items():
        with pytest.raises(GrifoError, match=cause):
            source.read(query=query)


@sources(*POSTGRES)
def test_postgres_failures_give_their_true_cause(source, reader):
    source.run("create table orders (id int)", "create materialized view unfilled as select 1 as n with no data")
    source.run("alter materialized view unfilled owner to reader")
    limits = {"lock_timeout": 50, "temp_file_limit": 0, "work_mem": 64}
    source.run(*(f"alter user reader set {name} = {value}" for name, value in limits.items()))
    causes = {
        "select * from unfilled": "not populated",
        "select * from generate_series(1, 99999) n order by -n": "temp_file_limit",
        "select pg_cancel_backend(pg_backend_pid()), pg_sleep(9)::text": "cancelled",
        "select absent from orders": "names a column",
        "select (n || 'x')::int from generate_series(1, 2) n": "one of its rows",
        "selec 1": "one select",
    }
    assert_causes(source, causes)
    with source.server.connect() as other, other.cursor() as cursor:
        cursor.executescript("begin; lock table orders")
        assert_causes(source, {"select * from orders": "holds a lock"})
    source.run("alter user reader set statement_timeout = 700")
    assert_causes(source, {"select pg_sleep(9)::text": "statement_timeout"})


@sources("mariadb odbc")
def test_mariadb_failures_give_their_true_cause(source, set_global):
    source.run("create table orders (id int)", "create or replace view broken as select id from orders")
    source.run("alter table orders change id code int")
    set_global(max_statement_time=0.5, max_join_size=1000, lock_wait_timeout=0)
    causes = {
        "select sleep(1) from seq_1_to_9": "max_statement_time",
        "select * from broken": "Define the view again",
        "select * from seq_1_to_9999": "max_join_size",
        "select absent from orders": "names a column",
        "selec 1": "one select",
    }
    assert_causes(source, causes)
    with source.open() as other:
        other.connection.execute("lock tables orders write")
        assert_causes(source, {"select * from orders": "holds a lock"})


@sources(*ALL)
def test_discover_declares_only_a_key_that_the_database_enforces(source):
    tables = {
        "k_none": ("(customer_id int not null, n int)", None),
        "k_null": ("(customer_id int unique, n int)", None),
        "k_unique": ("(customer_id int not null, n int not null unique)", ["n"]),
        "k_own": ("(customer_id int not null unique, n int primary key)", ["n"]),
    }
    more = []
    if source.kind == "mariadb odbc":
        tables["k_part"] = ("(customer_id int primary key, n int) engine myisam", ["customer_id"])
        tables["k_all"] = ("(customer_id int primary key, n int) engine merge union (k_part) insert_method last", None)
    else:
        more += ["create unique index k_some on k_none (customer_id) where n > 1"]
        more += ["create unique index k_sum on k_none (customer_id, (n + 1))"]
    if source.kind in POSTGRES:
        tables["k_parent"] = ("(customer_id int primary key, n int)", None)
        tables["k_child"] = ("(unique (customer_id) include (n)) inherits (k_parent)", ["customer_id"])
        tables["k_split"] = ("(customer_id int primary key, n int) partition by list (customer_id)", ["customer_id"])
        more += ["create table k_rest partition of k_split default"]
    source.run(*(f"drop table if exists {name}" for name in reversed(tables)))
    source.run(*(f"create table {name} {columns}" for name, (columns, _) in tables.items()), *more)
    source.run(*(f"insert into {name} values ({n}1, 1), ({n}2, 2)" for n, name in enumerate(tables)))
    draft = source.project.grifo("discover", "${SHOP}", *(f"--table={name}" for name in tables)).out
    keys = {entity["table"].split(".")[-1]: entity.get("primary_key") for entity in yaml.safe_load(draft)["entities"]}
    assert keys == {name: key for name, (_, key) in tables.items()}
    assert "# primary_key: [customer_id]" in draft


def copy_chinook(chinook, source, names):
    spelled = {"NVARCHAR": "varchar", "DATETIME": "datetime" if source.kind == "mariadb odbc" else "timestamp"}
    for name in names:
        columns = chinook.execute("select name, type from pragma_table_info(?)", [name]).fetchall()
        with source.open() as database:
            table = database.quote(name)
            typed = (
                f"{database.quote(c)} {re.sub('^[A-Z]+', lambda t: spelled.get(t[0], t[0]), k)}" for c, k in columns
            )
            create = f"create table {table} ({', '.join(typed)})"
        row = " || ',' || ".join(f"quote({column})" for column, _ in columns)
        (rows,) = chinook.execute(f"select group_concat('(' || {row} || ')') from {name}").fetchone()
        source.run(f"drop table if exists {table}", create, f"insert into {table} values {rows}")


@sources(*ALL)
def test_chinook_arrives_with_equal_counts_and_sums(source):
    path = shared("data/chinook/Chinook_Sqlite.sqlite")
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as chinook:
        names = [name for (name,) in chinook.execute("select name from sqlite_master where type = 'table'")]
        if source.kind == "sqlite":
            source.set_address(f"sqlite:///{path}")
        else:
            copy_chinook(chinook, source, names)
        entities = [{"name": name, "table": name, "load": {"mode": "snapshot"}} for name in names]
        source.project.write("entities/Sales_Shop.yml", yaml.safe_dump({"config": source.config, "entities": entities}))
        assert [batch["status"] for batch in source.project.ingest()] == ["published"] * 11
        for name in names:
            rows = source.rows(table=snake_case(name))
            numbers = "select name from pragma_table_info(?) where type = 'INTEGER' or type like 'NUMERIC%'"
            for (column,) in chinook.execute(numbers, [name]).fetchall():
                count, total = chinook.execute(f"select count(*), printf('%.2f', sum({column})) from {name}").fetchone()
                assert (len(rows), sum(row[snake_case(column)] or 0 for row in rows)) == (count, Decimal(total))

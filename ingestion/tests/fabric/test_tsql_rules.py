"""Each rule catches a planted fault. test_warehouse.py applies them all to every statement of a build."""

import duckdb
import pytest
from sqlglot.schema import MappingSchema

from support.fabric.to_duckdb import MACROS, translate
from support.fabric.tsql_rules import broken_rules, parse

COLUMNS = {"n": "bigint", "f": "double", "s": "varchar", "b": "boolean", "user": "varchar"}
SCHEMA = MappingSchema({"t": COLUMNS, "bronze": {"_row_number": "bigint"}})
LONG = "'" + "x" * 5000 + "'"


def rules(sql):
    return set(broken_rules(sql, *parse(sql), SCHEMA))


@pytest.mark.parametrize(
    ("rule", "faulty", "mended"),
    [
        ("boolean", "select n from t where b = true", "select n from t where b = 1"),
        ("boolean", "select n from t where b", "select n from t where (b = 1)"),
        ("boolean", "select n from t where n = 1 and not b", "select n from t where n = 1 and not b = 1"),
        ("boolean", "select n > 1 as big from t", "select case when n > 1 then 1 else 0 end as big from t"),
        ("boolean", "select case when b then 1 end as x from t", "select case b when 1 then 1 end as x from t"),
        ("positional grouping", "select s from t group by 1", "select s from t group by s"),
        ("double colon", "select n::int as x from t", "select cast(n as int) as x from t"),
        ("limit", "select n from t limit 1", "select top 1 n from t"),
        (
            "nested CTE",
            "with a as (with c as (select n from t) select n from c) select n from a",
            "with c as (select n from t), a as (select n from c) select n from a",
        ),
        ("nested CTE", "select n from (with c as (select n from t) select n from c) as a", "select n from t"),
        (
            "recursive CTE",
            "with a as (select 1 as n union all select n + 1 from a where n < 9) select n from a",
            "with a as (select 1 as n union all select n + 1 from t) select n from a",
        ),
        ("unsized type", "select cast(n as varchar) as x from t", "select cast(n as varchar(20)) as x from t"),
        ("unsized type", "select convert(varchar, n) as x from t", "select convert(varchar(20), n) as x from t"),
        ("unsized type", "create table x (a datetime2)", "create table x (a datetime2(6))"),
        ("type that cannot be stored", "create table x (a nvarchar(9))", "create table x (a varchar(9))"),
        ("type that cannot be stored", "select cast(n as boolean) as x from t", "select cast(n as bit) as x from t"),
        ("type that cannot be stored", "select cast(s as timestamp) as x from t", "select cast(s as date) as x from t"),
        ("type that cannot be stored", "select cast(s as datetime) as x from t", "select cast(s as date) as x from t"),
        ("reserved word", "select n as offsets from t", "select n as [offsets] from t"),
        ("integer division", "select n / 2 as x from t", "select n / 2.0 as x, f / n as y from t"),
        ("integer division", "select sum(n) / count(*) as x from t", "select cast(sum(n) as float) / 2 as x from t"),
        ("aggregate of a bit", "select max(b) as x from t", "select max(cast(b as int)) as x from t"),
        ("unknown column", "select n + 1 as m, m + 1 as k from t", "select n + 1 as m, n + 2 as k from t"),
        ("unknown function", "select date_trunc('day', s) as x from t", "select year(s) as x from t"),
        ("unknown function", "select regexp_matches(s, 'a') as x from t", "select len(s) as x from t"),
        ("other dialect", "select s || s as x from t", "select concat(s, s) as x from t"),
        ("other dialect", "select datediff('day', s, s) as x from t", "select datediff(day, s, s) as x from t"),
        ("other dialect", "select a.n from t as a join t as c using (n)", "select t.n from t join t as c on t.n = c.n"),
        ("undocumented on Fabric", "select n from t where s like '!_' escape '!'", "select n from t where s like 'a_'"),
        ("count that overflows", "select count(*) as x from bronze", "select count_big(*) as x from bronze"),
        ("subquery with no name", "select n from (select n from t)", "select n from (select n from t) as a"),
        ("ordered subquery", "select n from (select n from t order by n) as a", "select n from t order by n"),
        ("subquery in an aggregate", "select max((select 1)) as x from t", "select (select max(n) from t) as x"),
    ],
)
def test_a_rule_catches_its_fault_and_accepts_the_remedy(rule, faulty, mended):
    assert rule in rules(faulty)
    assert rules(mended) == set()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("cast('abcdef' as varchar(3))", "abc"),
        ("len('ab  ')", 2),
        ("trim(' a\u00a0')", "a\u00a0"),
        ("cast(cast(10000001 as float) as varchar(30))", "1e+07"),
        ("convert(varchar(30), cast(10000001 as float))", "1e+07"),
        ("convert(varchar(30), cast(10000001 as float), 3)", "10000001.0"),
        ("cast(10000001 as varchar(30))", "10000001"),
        ("case when lower('A  ') = 'a' then 1 else 0 end", 1),
        ("case lower('A') when 'a ' then 1 else 0 end", 1),
        ("case concat('a ', '|') when 'a|' then 1 else 0 end", 0),
        pytest.param(f"datalength(concat({LONG}, {LONG}))", 8000, id="joined"),
        pytest.param(f"datalength(concat(convert(varchar(max), {LONG}), {LONG}))", 10000, id="joined with max"),
        ("case when 'a1' like '[a-z][0-9]' and 'a.' not like '[a-z][0-9]' then 1 else 0 end", 1),
        ("convert(varchar(8), hashbytes('SHA2_256', 'a' + 'bc'), 2)", "BA7816BF"),
        ("convert(varchar(8), hashbytes('md5', 'abc'), 2)", "90015098"),
    ],
)
def test_the_translation_keeps_t_sql_s_meaning(value, expected):
    with duckdb.connect() as connection:
        assert connection.execute(MACROS + translate(parse(f"select {value}")[0])).fetchall() == [(expected,)]

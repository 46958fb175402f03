"""Where the columns of one query come from. `P` and `O` are the tables of people and of orders."""

import pytest
from sqlglot.errors import SqlglotError

from grifo.transform.sql_lineage import QueryLineage, UnfollowableError

TABLES = {
    ("db", "silver", "people"): {name: {name} for name in ("id", "mail", "city")},
    ("db", "silver", "orders"): {name: {name} for name in ("person", "amount")},
}
QUOTES = {"duckdb": '"db"."silver"."{}"', "fabric": "[db].[silver].[{}]"}


def follow(sql, dialect):
    sql = sql.replace(" P", " " + QUOTES[dialect].format("people")).replace(
        " O", " " + QUOTES[dialect].format("orders")
    )
    found = QueryLineage(sql, dialect, TABLES)
    columns = " ".join(f"{name}={'+'.join(sorted(origins))}" for name, origins in found.columns)
    return f"{columns} | {' '.join(sorted(found.conditions))}".strip()


IN_BOTH = {
    "with a as (select * from P), b as (select * from a) select lower(Mail) as m from b": "m=mail |",
    "select p.*, o.amount from P as p join O as o on p.id = o.person": (
        "id=id mail=mail city=city amount=amount | id person"
    ),
    "select id, mail from P union all select * from O": "id=id+person mail=amount+mail |",
    "select id from P union select person from O": "id=id+person | id person",
    "select city, count(mail) as n, count(*) as c from P group by city": "city=city n= c= | city mail",
    "select case when city = 'x' then mail end as m from P where id > 1": "m=city+mail | id",
    "select (select max(amount) from O as o where o.person = p.id) as a from P as p": "a=amount | id person",
    "select id from P where id in (select person from O)": "id=id | id person",
    "select city from P as p where exists (select * from O as o where o.person = p.id)": "city=city | id person",
    "with a (x, y) as (select mail, id from P) select y from a": "y=id | mail",
    "select t.x from (select mail, id from P) as t (x, y)": "x=mail | id",
    "select lag(mail) over (order by id) as m from P": "m=id+mail |",
    "select mail as id, id as mail from P order by id": "id=mail mail=id | mail",
    "with people as (select city as mail from P) select mail from people;": "mail=city |",
}
IN_ONE = [
    ("duckdb", "select * exclude (mail) replace (mail as city) from P", "id=id city=mail |"),
    ("duckdb", "select mail as a, upper(a) as b from P", "a=mail b=mail |"),
    ("duckdb", "select id, mail from P union all by name select amount as mail from O", "id=id mail=amount+mail |"),
    ("duckdb", "select part from P, unnest(string_split(mail, '@')) as parts (part)", "part=mail |"),
    ("duckdb", "select list_transform([mail], x -> upper(x)) as m, {'c': city} as s from P", "m=mail s=city |"),
    (
        "duckdb",
        "select id, amount from P join (select person as id, amount from O) as o using (id)",
        "id=id+person amount=amount | id person",
    ),
    ("duckdb", "select city, sum(id) as s from P group by all", "city=city s=id | city id"),
    ("duckdb", "select mail, n from P, range(3) as r (n)", "mail=mail n= |"),
    ("fabric", "select top 5 [a] = convert(varchar(9), [mail]) + city from P", "a=city+mail |"),
    ("fabric", "select x.m from P as p cross apply (select upper(p.mail) as m) as x", "m=mail |"),
]
OPAQUE = [
    "select to_json(p) as j from P as p",
    "select columns('m.*') from P",
    "select #2 from P",
    "select * from P pivot (max(mail) for city in ('a'))",
    "select amount from P natural join O",
    "with recursive r as (select id, mail from P union all select mail, id from r) select id from r",
    "select mail from read_parquet('people.parquet')",
    "select mail from silver.people",
    "select b from P as p (a, b, c)",
    "select nothing from P",
    "def model(dbt, session): pass",
]


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"), [*((dialect, *case) for dialect in QUOTES for case in IN_BOTH.items()), *IN_ONE]
)
def test_columns_and_conditions(dialect, sql, expected):
    assert follow(sql, dialect) == expected


@pytest.mark.parametrize("sql", OPAQUE)
def test_what_cannot_be_followed_is_not_guessed(sql):
    with pytest.raises((UnfollowableError, SqlglotError)):
        follow(sql, "duckdb")

import json
from decimal import Decimal

import pytest

from grifo.cli import sql

HOSTILE = {
    "varchar": [
        *(
            "",
            " ",
            "a,b",
            'say "no"',
            "two\nlines",
            "a\rb",
            "\r=1",
            "\t1",
            "=1,2",
            "@x",
            "+1",
            "-1.50",
            "-1.",
            "-\u0663",
        ),
        *("- 1", "+1\n", "\\", "\x1b[0m\x7f", "Köln 🙂", "\u2028", "'", "null", "#1", "{}"),
    ],
    "json": ['{"a": [1, "b,c"]}', '"x"', "-1e5", "null"],
    "boolean": ["true", "false"],
    "tinyint": ["-128"],
    "ubigint": [str(2**64 - 1)],
    "hugeint": [str(2**127 - 1), "-1"],
    "double": ["0", "-0.0", "0.1", "1e15", "1e16", "1.5e300", "1e-4", "1e-5", "5e-324", "nan", "-nan", "inf", "-inf"],
    "float": ["0.1", "3e38"],
    "decimal(18,2)": ["0", "-0.05", "9999999999999999.99"],
    "decimal(4,0)": ["0", "-1200"],
    "decimal(2,2)": ["0", "0.5", "-0.05"],
    "decimal(38,18)": ["0", "1e-18", "-1.2e-7", "0.000001", "-0.00000099", "12345678901234567890.123456789012345678"],
    "decimal(38,38)": ["0", "0.5", "-0." + "1".zfill(38)],
    "uuid": ["00000000-0000-0000-0000-0000000000ab"],
    "date": ["0001-01-01", "2024-02-29", "9999-12-31", "12000-01-01", "0044-03-15 (BC)"],
    "timestamp": ["0001-01-01", "1969-12-31 23:59:59.5", "2024-05-01 10:00:00.000001", "12000-01-01"],
    "timestamptz": ["0001-01-01", "1969-12-31 23:59:59.5", "2024-05-01 10:00:00+02", "9999-12-31 23:59:59.999999"],
}


@pytest.fixture
def loaded(project):
    project.declare()
    project.write("data/a.csv", 'id,note\n1,=SUM(A1)\n-2,"\x1b[31mred"\n')
    project.ingest()
    return project


def test_control_tables_answer_before_the_first_load(project):
    assert project.values("select count(*) from control.findings") == [0]


def test_values_stay_text_in_a_spreadsheet_and_a_terminal(loaded):
    query = "select id, note from sales_shop.orders order by _row_number"
    assert loaded.grifo("sql", query, "--format", "csv").out.splitlines()[1:] == ["1,'=SUM(A1)", "-2,\x1b[31mred"]
    assert "\x1b" not in loaded.grifo("sql", query).out


@pytest.mark.parametrize(
    "query",
    ["drop view sales_shop.orders", "copy (select 1) to 'x.csv'", "select 1; select 2", "install httpfs", ""],
)
def test_only_one_query_runs(loaded, query):
    assert "changes nothing" in loaded.grifo("sql", query, expect=2).err


def test_a_misspelled_table_gets_a_suggestion(loaded):
    assert 'Did you mean "orders"' in loaded.grifo("sql", "from sales_shop.ordres", expect=2).err


def test_broken_yaml_does_not_hide_the_data(loaded):
    loaded.yaml("Sales_Shop.yml", "config: [")
    assert loaded.values("select count(*) from sales_shop.orders") == [2]


def test_tables_can_be_listed(loaded):
    assert {"orders", "findings"} <= {row["name"] for row in loaded.sql("show all tables")}


def test_gold_before_the_first_build_names_the_remedy(loaded):
    assert "dbt build" in loaded.grifo("sql", "from gold.fct_findings", expect=2).err
    assert "dbt build" not in loaded.grifo("sql", "from silvr.orders", expect=2).err


@pytest.mark.parametrize("data_type", HOSTILE)
def test_duckdb_spells_each_value_as_the_reports_do(project, monkeypatch, data_type):
    texts = ", ".join("'" + text.replace("'", "''") + "'" for text in HOSTILE[data_type])
    values = f"(select unnest([{texts}, null])::{data_type} as v)"
    queries = (f"from {values}", f"""select v, v, v as "=a,""b'" from {values}""", f"from {values} limit 0")

    def written():
        as_csv, as_json = ([project.grifo("sql", q, "--format", kind).out for q in queries] for kind in ("csv", "json"))
        return as_csv, [json.loads(text, parse_float=Decimal) for text in as_json]

    with monkeypatch.context() as patch:
        patch.delattr(sql, "report")
        by_duckdb = written()
    monkeypatch.setattr(sql, "line_sql", lambda *_: None)
    assert by_duckdb == written()


def test_a_large_export_keeps_its_order_and_all_its_rows(project):
    lines = project.grifo("sql", "select range as n from range(300000) order by n desc", "--format", "csv").out
    assert lines.split() == ["n", *map(str, reversed(range(300_000)))]


def test_other_types_and_a_plan_are_exported_too(project):
    assert project.grifo("sql", "select [1, 2] as a, 1 as b", "--format", "csv").out == 'a,b\n"[1, 2]",1\n'
    assert project.sql("explain select 1")[0]["explain_value"]


def test_an_export_that_fails_on_a_late_row_says_so(project):
    query = "select if(range < 900000, '1', 'x')::int from range(1000000)"
    assert "Could not convert" in project.grifo("sql", query, "--format", "csv", expect=1).err


def test_an_exported_query_runs_as_it_was_written(project):
    assert project.values("select 1; -- one") == [1]
    assert "LINE 2: 'x'" in project.grifo("sql", "select\n'x'::int", "--format", "json", expect=1).err

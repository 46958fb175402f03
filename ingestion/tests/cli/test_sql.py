import pytest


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

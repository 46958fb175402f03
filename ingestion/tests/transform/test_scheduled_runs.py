"""What `grifo run` has dbt do, in a project with models, tests, an exposure and a snapshot of its own."""

from types import SimpleNamespace

import pytest

from support.dbt import dbt, new_project, warehouse

pytestmark = pytest.mark.slow

COLUMNS = [{"name": "account_id", "type": "integer"}, {"name": "company", "silver": "hash"}, {"name": "segment"}]
STATE = {"name": "state", "allowed_values": ["open", "paid"], "tolerance": 0.5}
HEADER = "account_id,company,segment\n"
ACCOUNTS, ORDERS = "sales_salesforce__accounts", "sales_shop__orders"
HISTORY = f"{ACCOUNTS}__history"
SNAPSHOT = f"""
snapshots:
  - name: accounts_snapshot
    relation: ref('{ACCOUNTS}')
    config: {{schema: snapshots, unique_key: account_id, strategy: check, check_cols: [segment]}}
"""
OWN_NODES = f"""
models:
  - name: order_ids
    columns:
      - name: id
        data_tests:
          - relationships: {{name: orders_are_known, arguments: {{to: "ref('{ORDERS}')", field: id}}}}
unit_tests:
  - name: ids_pass_through
    model: order_ids
    given: [{{input: "ref('{ORDERS}')", rows: [{{id: 1}}]}}]
    expect: {{rows: [{{id: 1}}]}}
exposures:
  - {{name: board_report, type: dashboard, owner: {{name: Finance}}, depends_on: ["ref('order_ids')"]}}
"""


def run(project):
    """The status, inserted and updated rows of each dbt node."""
    project.grifo("run")
    nodes = project.tuples("""
        select task_name, status, rows_inserted, rows_updated from control.activity_log
        where activity in ('model', 'test') and run_id = (select arg_max(run_id, ended_at) from control.activity_log)
    """)
    return {name: tuple(outcome) for name, *outcome in nodes}


def generated(nodes):
    return {name for name in nodes if name.startswith("sales_")}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("runs"))
    snapshots = {"name": "Accounts", "path": "accounts.csv", "load": {"mode": "snapshot"}, "history": True}
    project.declare("Sales_Salesforce", **snapshots, primary_key=["account_id"], columns=COLUMNS)
    project.declare(primary_key=["id"], columns=[{"name": "id", "type": "integer"}, STATE])
    project.write("models/marts/order_ids.sql", f"select id from {{{{ ref('{ORDERS}') }}}}")
    project.write("models/marts/own.yml", OWN_NODES)
    project.write("snapshots/accounts_snapshot.yml", SNAPSHOT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRIFO_HASH_KEY", "the first key")
        project.write("accounts.csv", HEADER + "1,Acme,small\n2,Bolt,small\n3,Cedro,large\n")
        project.write("data/1.csv", "id,state\n1,open\n2,open\n")
        first = run(project)
        project.write("accounts.csv", HEADER + "1,Acme,small\n2,Bolt,large\n4,Dune,small\n")
        new_snapshot = run(project)
        history = project.tuples(f"select account_id, segment, _is_current from silver.{HISTORY} order by 1, 3")
        project.write("data/2.csv", "id,state\n2,paid\n3,open\n4,open\n5,lost\n")
        new_file = run(project)
        starts = (project.root / "logs/dbt.log").read_text().count('"command_name": "parse"')

        patch.setenv("GRIFO_HASH_KEY", "the next key")
        with warehouse(project) as connection:
            connection.execute(f"drop table silver.{ORDERS}__rejects")
        new_key = run(project)
        plain = dbt(project, "build", "--select", "silver marts")
    return SimpleNamespace(**locals())


def test_only_the_generated_models_with_something_new_are_built(story):
    assert generated(story.first) == {HISTORY, ACCOUNTS, f"{ACCOUNTS}__rejects", ORDERS, f"{ORDERS}__rejects"}
    assert generated(story.new_snapshot) == {HISTORY, ACCOUNTS}
    assert generated(story.new_file) == {ORDERS, f"{ORDERS}__rejects"}


def test_so_are_one_whose_hash_key_changed_and_one_that_was_dropped(story):
    assert generated(story.new_key) == {HISTORY, ACCOUNTS, f"{ACCOUNTS}__rejects", f"{ORDERS}__rejects"}


def test_own_models_their_tests_and_the_zero_pii_tests_always_run(story):
    always = {"order_ids", "orders_are_known", "accounts_snapshot", "gold_holds_no_personal_text"}
    assert always | {"gold_columns_have_a_kind", "gold_descends_from_metadata_only"} <= story.new_snapshot.keys()


def test_unit_tests_and_whole_table_tests_are_left_to_plain_dbt(story):
    left = {"ids_pass_through", f"unique_{ORDERS}__key", f"{ORDERS}__reconciles"}
    assert not (left | {"fct_loads_relationships"}) & story.first.keys()
    assert left <= {node.name for node in story.plain.nodes}


def test_an_exposure_is_passed_by(story):
    assert "board_report" in story.plain.output and "board_report" not in story.first


def test_the_project_is_parsed_once_in_a_run(story):
    assert story.starts == 3


def test_inserted_and_updated_rows_are_logged(story):
    assert story.first[ORDERS] == ("succeeded", 2, 0)
    assert story.new_file[ORDERS] == ("succeeded", 2, 1)
    assert story.new_snapshot[ACCOUNTS] == ("succeeded", 1, 2)
    assert story.new_snapshot[HISTORY] == ("succeeded", 2, 3)


def test_the_history_closes_only_what_changed_or_went(story):
    assert story.history == [
        (1, "small", True),
        (2, "small", False),
        (2, "large", True),
        (3, "large", False),
        (4, "small", True),
    ]

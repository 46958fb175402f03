"""`grifo run` with the real dbt."""

import re
import shlex

import pytest

from faults.gold import assert_equal_to_a_full_refresh
from faults.kills import kill_dbt
from faults.shop import Shop
from support.dbt import new_project

pytestmark = pytest.mark.slow

COVERAGE = "select classification_coverage from gold.fct_entity_status where entity_key like '%.opportunities'"


def test_a_new_column_is_answered_by_a_commit_and_a_failure_shows_in_gold(tmp_path):
    project = new_project(tmp_path)
    opportunities = {"name": "Opportunities", "primary_key": ["id"], "columns": [{"name": "id", "type": "integer"}]}
    project.declare("Sales_Salesforce", {"tags": {"security.sensitivity": "internal"}}, **opportunities)
    project.declare("Stock_Depot", path="stock.csv", columns=[{"name": "sku"}])
    project.grifo("generate")
    project.commit()
    project.write("data/1.csv", "Id\n1\n")
    project.write("data/2.csv", "Id,CloseDate_Adjusted\n2,2024-05-01\n")

    project.grifo("run", expect=1)
    assert project.values("select table_name from information_schema.tables where table_name like 'stock%'") == []
    assert project.values("select entity_key from gold.fct_loads where status = 'failed'") == ["stock_depot.orders"]
    assert project.values(COVERAGE) == [0.5]
    (finding,) = project.values("select finding_id from gold.fct_findings where drift_class = 'additive'")

    advice = project.grifo("propose", finding, "--apply").err
    project.grifo("generate")
    project.git("add", "entities", "models")
    project.git(*shlex.split(re.search("git (commit .*)", advice)[1]))
    project.write("stock.csv", "sku\na\n")
    project.grifo("run")
    assert project.values(COVERAGE) == [1]
    joined = "select distinct c.column_name from gold.fct_config_changes c join gold.fct_findings using (finding_id)"
    assert project.values(joined) == ["close_date_adjusted"]
    assert project.values("select sku from silver.stock_depot__orders") == ["a"]
    logged = project.tuples("select distinct activity, layer from gold.fct_tasks where status = 'succeeded'")
    assert {("model", "silver"), ("model", "gold"), ("test", "gold")} <= set(logged)
    assert ("test", "silver") not in logged, "Silver's tests read whole tables, so a scheduled run leaves them out"
    (origin,) = project.grifo("trace", "Opportunities", "2", "--format", "json").rows
    assert (origin["in_silver"], origin["source"], origin["row_number"]) == (True, "data/2.csv", 1)


def test_after_a_kill_during_dbt_gold_equals_a_full_refresh(tmp_path):
    shop = Shop(new_project(tmp_path))
    shop.project.grifo("generate")
    shop.deliver(rows=1)
    assert kill_dbt(shop, nodes=30) == "dbt"
    shop.check()
    assert_equal_to_a_full_refresh(shop.project)

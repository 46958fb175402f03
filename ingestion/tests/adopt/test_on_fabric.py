"""An existing dbt-fabric project that signs in as a service principal, on the stand-in."""

import duckdb
import pytest
import yaml

from support.fabric import fabric_tenant

PROFILE = """
shop:
  target: prod
  outputs:
    prod:
      type: fabric
      host: 127.0.0.1
      database: warehouse_db
      schema: shop
      threads: 4
      authentication: ActiveDirectoryServicePrincipal
      tenant_id: tenant
      client_id: client
      client_secret: secret
"""


@pytest.mark.slow
def test_the_star_is_built_in_its_own_schema_and_the_semantic_model_points_there(project):
    project.write("dbt_project.yml", "name: shop\nversion: '1.0.0'\nprofile: shop\n")
    project.write("profiles.yml", PROFILE)
    project.write("models/gold/dim_dates.sql", "select 1 as theirs")
    with fabric_tenant(project, warehouse="warehouse_db", gold_warehouse="gold_db", semantic_model="Grifo") as tenant:
        project.grifo("init", "--existing")
        project.declare(columns=[{"name": "id", "type": "integer"}])
        project.write("data/1.csv", "id\n1\n")
        project.grifo("run")
        assert tenant.calls("POST .*/refreshes")
        project.grifo("console", "--output", "console.html")
        project.grifo("fabric")

        project.write("profiles.yml", PROFILE.replace("warehouse_db", "gold_db"))
        assert "builds in 'gold_db'" in project.grifo("run", expect=1).err

    with duckdb.connect(tenant.folder / "gold_db.duckdb") as gold:
        assert gold.sql("select rows_landed from shop_grifo_gold.fct_loads").fetchall() == [(1,)]
    with duckdb.connect(tenant.folder / "warehouse_db.duckdb") as warehouse:
        assert warehouse.sql("select id from shop_grifo_silver.sales_shop__orders").fetchall() == [(1,)]
    tables = list(project.root.glob("fabric/*.SemanticModel/definition/tables/*"))
    assert tables and all("schemaName: grifo_gold\n" in table.read_text() for table in tables)
    replacements = yaml.safe_load((project.root / "fabric/parameter.yml").read_text())["find_replace"]
    (schema,) = (one for one in replacements if one["find_value"] == "grifo_gold")
    assert schema["replace_value"] == {"prod": "shop_grifo_gold"}

import pytest

from grifo.lake.lakehouse import Lake
from grifo.warehouse.build_log import up_to_date_models
from grifo.warehouse.kinds import warehouse_of
from support.dbt import new_project
from support.silver import silver_builds
from support.workspace import load_project


@pytest.mark.slow
def test_a_reject_is_answered_by_a_later_valid_row_of_its_key(tmp_path):
    project = new_project(tmp_path / "project")
    columns = [{"name": "id", "type": "integer"}, {"name": "amount", "type": "integer", "min": 0, "tolerance": 1}]
    project.declare(primary_key=["id"], columns=columns)
    project.grifo("generate")
    config = load_project(project.root)
    places = warehouse_of(project.root, config.environment), Lake.of(project.root, config.environment).metadata

    def answers():
        assert not up_to_date_models(config.entities, *places)
        silver.build()
        assert len(up_to_date_models(config.entities, *places)) == 2
        return project.tuples("select id, _is_answered from silver.sales_shop__orders__rejects order by id")

    with silver_builds(project) as silver:
        project.write("data/1.csv", "id,amount\n2,7\n")
        project.write("data/2.csv", "id,amount\n1,-1\n2,-1\n")
        project.ingest()
        assert answers() == [(1, False), (2, False)]
        project.write("data/3.csv", "id,amount\n1,5\n")
        (corrected,) = project.ingest()
        assert answers() == [(1, True), (2, False)]
        project.grifo("retract", corrected["batch_id"], "--reason", "Not theirs.")
        assert answers() == [(1, False), (2, False)]

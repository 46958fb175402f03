import pytest

PII = {"security.classification": "PII"}


@pytest.fixture
def held(project):
    columns = [
        {"name": "id", "type": "integer"},
        {"name": "email", "pattern": ".+@.+", "tags": PII},
        {"name": "stage", "allowed_values": ["open"]},
    ]
    rules = [{"name": "short", "expression": "length(email) < 16 or id = 1"}]
    project.declare(columns=columns, rules=rules, primary_key=["id"])
    project.commit()
    project.write("data/1.csv", "id,email,stage\n1,ana@example.com,open\n")
    project.write("data/2.csv", "id,email,stage\n1,ana@example.com,open\n2,luis42.example.com,wno\n2.5,a@b,wno\n")
    project.ingest(expect=3)
    return dict(project.tuples("select check_name, finding_id from control.findings"))


def explain(project, *arguments):
    return project.grifo("explain", *arguments, "--format", "json").rows[0]


def test_history_values_and_next_steps_are_shown(project, held):
    told = explain(project, held["stage.allowed_values"])
    assert [(row["status"], row["rows"]) for row in told["history"]] == [("published", 1), ("held", 3)]
    assert [(row["value"], row["rows"], row["first_row"]) for row in told["values"]] == [("'wno'", 2, 2)]
    assert f"grifo quarantine recheck {told['batch_id']} --env dev" in [step["command"] for step in told["next"]]
    assert explain(project, held["id.type"])["values"][0]["value"] == "'2.5'"


@pytest.mark.parametrize("check", ["email.pattern", "short"])
def test_pii_is_masked_unless_asked_for(project, held, check):
    masked = project.grifo("explain", held[check]).out
    assert "xxxx##.xxxxxxx.xxx" in masked
    assert "example" not in masked
    assert "luis42.example.com" in project.grifo("explain", held[check], "--show-pii").out


def test_an_unknown_finding_is_bad_usage(project, held):
    assert "no finding" in project.grifo("explain", "0123456789", expect=2).err


def trace(project, *arguments, expect=0):
    return project.grifo("trace", *arguments, "--format", "json", expect=expect).rows


def test_a_finding_and_its_batch_lead_to_the_commit_and_the_raw_row(project, held):
    (found,) = trace(project, held["email.pattern"])
    assert (found["source"], found["row_number"], found["hash_check"]) == ("data/2.csv", 2, "verified")
    assert found["commit_hash"] == project.git("rev-parse", "HEAD")
    assert [found["run_id"]] == project.values("select run_id from control.pipeline_log")
    (project.root / found["raw_file"]).write_text("id\n")
    assert trace(project, found["batch_id"], expect=1)[0]["hash_check"] == "mismatch"


def test_a_key_leads_to_each_of_its_versions(project, held):
    batch = explain(project, held["short"])["batch_id"]
    project.grifo("quarantine", "release", batch, "--reason", "Typos only.")
    assert [row["source"] for row in trace(project, "silver.sales_shop__orders", "1")] == ["data/2.csv", "data/1.csv"]
    assert "No row" in project.grifo("trace", "Orders", "1' or '1", expect=1).err

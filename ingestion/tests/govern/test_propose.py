import pytest

ROWS = "".join(f"{n},{n * 7 % 90},open\n" for n in range(40))
FIRST = f"id,amount,stage\n{ROWS}"
YAML = """\
# The web shop.
config: {source_type: file}
entities:
  - name: Orders   # one row for each order
    path: data/*.csv
    columns:
      - {name: id, type: integer}
      - name: amount   # in euros
        type: integer
        max: 100
      - {name: stage, required: true, allowed_values: [open, won]}

    post_ingestion_tasks:
      volume_check: {min_rows: 30}   # from the first month
"""


def finding(project, finding_type):
    return project.values(f"select finding_id from control.findings where finding_type = '{finding_type}'")[0]


def deliver(project, second):
    path = project.write("entities/Sales_Shop.yml", YAML)
    project.write("data/1.csv", FIRST + "98,1,won\n")
    project.write("data/2.csv", second)
    project.ingest(expect=None)
    return path


@pytest.mark.parametrize(
    ("second", "finding_type", "old", "new"),
    [
        ("id,amount,stage\n1,1,open\n", "volume_out_of_range", "min_rows: 30", "min_rows: 1"),
        (FIRST + "99,1,lost\n", "contract_violation", "won]", "won, lost]"),
        (FIRST + "99,250,won\n", "contract_violation", "max: 100", "max: 250"),
        (FIRST + "99,1,\n", "contract_violation", "won]}", "won], tolerance: 0.025}"),
        (FIRST + "99,1,won,x\n", "rows_rejected", "month\n", "month\n    format: {tolerance: 0.025}\n"),
        (f"id,Total,stage\n{ROWS}", "column_renamed", "max: 100\n", "max: 100\n        source_names: [Total]\n"),
    ],
    ids=["volume", "category", "bound", "tolerance", "rejects", "rename"],
)
def test_the_smallest_edit_lets_the_held_batch_pass(project, second, finding_type, old, new):
    path = deliver(project, second)
    wanted = finding(project, finding_type)
    assert new.splitlines()[-1] in project.grifo("propose", wanted).out
    assert path.read_text() == YAML
    project.grifo("propose", wanted, "--apply")
    assert path.read_text() == YAML.replace(old, new)
    assert "already answers" in project.grifo("propose", wanted).err
    assert [row["status"] for row in project.grifo("quarantine", "recheck", "--format", "json").rows] == ["published"]


def test_detected_pii_is_tagged(project):
    path = deliver(project, "id,amount,stage,email\n" + ROWS.replace("\n", ",ana@example.com\n"))
    project.grifo("propose", finding(project, "pii_detected"), "--apply")
    assert "- {name: email, type: string, tags: {security.classification: PII}}\n\n" in path.read_text()


def test_a_finding_that_needs_a_person_gets_no_edit(project):
    path = deliver(project, "id,amount\n" + ROWS.replace(",open", ""))
    path.write_text(YAML.replace("    columns:", "    primary_key: [id, stage]\n    columns:"))
    assert "CFG-SCHEMA-01" in project.grifo("propose", finding(project, "column_removed"), expect=1).err

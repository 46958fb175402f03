import pytest

from support.workspace import load_project

HEAD = "config: {source_type: file}\nentities:\n  - name: Orders\n    path: data/*.csv\n"


def faults(project):
    return [(row["line"], row["message"]) for row in project.grifo("validate", "--format", "json", expect=2).rows]


def test_five_lines_are_enough(project):
    project.yaml("Sales_Shop.yml", "config:\n  source_type: file\nentities:\n  - name: Orders\n    path: a.csv\n")
    assert "1 entity" in project.grifo("validate").err


def test_every_fault_is_reported_at_once_with_its_line(project):
    project.yaml(
        "Sales_Shop.yml",
        """
        config:
          source_type: fiel
        entities:
          - name: Orders
            path: a.csv
            path: b.csv
            primary_kye: [id]
            columns:
              - {name: id, type: interger}
              - {name: amount, type: integer, min: 5, max: 1}
        """,
    )
    project.yaml("Sales_Till.yml", HEAD + "    freshness: soon\n")
    printed = project.grifo("validate", expect=2).err.splitlines()
    assert [line.split(": ")[0] for line in printed] == [
        *(f"entities/Sales_Shop.yml:{line}" for line in (2, 6, 7, 9, 10)),
        "entities/Sales_Till.yml:5",
    ]
    for line, words in zip(printed, ["mean 'file'", "duplicate", "mean 'primary_key'", "mean 'integer'"], strict=False):
        assert words in line


@pytest.mark.parametrize(
    ("name", "words"),
    [("sales.yml", "Domain_Source.yml"), ("Sales_Shop_XX.yml", "unknown country"), ("Sales_Shop_UK.yml", "'GB'")],
)
def test_a_bad_file_name_is_refused(project, name, words):
    project.yaml(name, HEAD)
    assert words in faults(project)[0][1]


def test_yaml_surprises_are_read_as_meant(project):
    project.yaml("Sales_Shop_NO.yml", HEAD + "    columns: [{name: code, allowed_values: [010, NO, 1.10, 12:30]}]\n")
    (entity,) = load_project(project.root).entities
    assert entity.source.country == "NO"
    assert entity.columns[0].allowed_values == ("010", "NO", "1.10", "12:30")


@pytest.mark.parametrize(
    "connection", ['{url: "postgresql://app:hunter2@db/crm"}', '{odbc: "Driver=x;Uid=app;Pwd=hunter2"}']
)
def test_a_literal_password_is_refused_and_not_printed(project, connection):
    config = f"config: {{source_type: relational, connection: {connection}}}\n"
    project.yaml("Sales_Crm.yml", config + "entities: [{name: Deals, table: deals}]\n")
    refused = project.grifo("validate", expect=2)
    assert "literal password" in refused.err
    assert "hunter2" not in refused.err


def test_the_nearest_tag_wins(project):
    columns = [{"name": "id"}, {"name": "email", "tags": {"level": "column"}}]
    project.declare(config={"tags": {"level": "file", "team": "Sales"}}, tags={"level": "entity"}, columns=columns)
    (entity,) = load_project(project.root).entities
    assert entity.tags_of("id") == {"level": "entity", "team": "Sales"}
    assert entity.tags_of("email") == {"level": "column", "team": "Sales"}


@pytest.mark.parametrize(
    "expression",
    [
        "amount in (select 1 from read_csv('other.csv'))",
        "amount > 0; drop table x",
        "amount > 0 from other",
        "getenv('HOME') = ''",
        "sum(amount) > 0",
        "amount > lag(amount) over ()",
        "random() > 0.5",
        "amuont > 0",
        "amount + 1",
    ],
)
def test_a_rule_reads_nothing_but_its_row(project, expression):
    project.declare(columns=[{"name": "amount", "type": "integer"}], rules=[{"name": "r", "expression": expression}])
    assert len(faults(project)) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: " + "[" * 50_000 + "]" * 50_000, "nest deeper"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "aliases"),
        ("#" * 5_000_001, "larger than"),
        ("config:\n\tsource_type: file\n", "not valid YAML"),
    ],
    ids=["depth", "aliases", "size", "tab"],
)
def test_yaml_past_a_limit_is_refused(project, text, words):
    project.write("entities/Sales_Shop.yml", text)
    assert words in faults(project)[0][1]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("_tasks.yml", "tasks: [{name: a, type: command, command: x, depends_on: [a]}]", "cycle"),
        ("_tasks.yml", "tasks: [{name: a, type: command, command: x, depends_on: [Sales_Shop.Order]}]", "unknown"),
        ("_tasks.yml", "tasks: [{name: a, type: dbt}]", "needs 'select'"),
        ("_scheduler.yml", "loads: [{domain: Sales, frequency: daily, time: 6:00, enabled: no}]", "disable_reason"),
        ("_scheduler.yml", "loads: [{domain: Sale, frequency: daily, time: 6:00}]", "No entity file"),
        ("_scheduler.yml", "loads: [{domain: Sales, frequency: cron, cron: 0 0 30 2 *}]", "real time"),
        ("_scheduler.yml", "timezone: Europe/Madird", "Europe/Madrid"),
    ],
)
def test_tasks_and_schedules_are_validated(project, name, text, words):
    project.declare()
    project.yaml(name, text)
    assert words in faults(project)[0][1]


def test_an_unknown_environment_or_selector_is_bad_usage(project):
    project.declare()
    assert "no environment 'prod'" in project.grifo("ingest", "--env", "prod", expect=2).err
    assert "Did you mean 'Orders'" in project.grifo("ingest", "Ordres", expect=2).err


def test_two_lakes_with_the_default_warehouse_are_warned_of(project):
    project.write("grifo.yml", "environments: {dev: {}, prod: {bronze: prod/bronze, metadata: prod/metadata}}")
    assert "Give each a 'warehouse'" in project.grifo("validate").err


def test_a_history_needs_a_key_and_columns(project):
    project.yaml("Sales_Shop.yml", HEAD + "    history: true\n    primary_key: [id]\n")
    assert faults(project) == [(5, "'history' needs a 'primary_key' and 'columns'. Add them, or remove it.")]

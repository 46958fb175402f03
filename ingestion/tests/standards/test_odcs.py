import json
import shutil

import jsonschema
import pytest
import yaml

from support import REPOSITORY, shared
from support.examples import examples
from support.workspace import Workspace, load_project

EVERY_CHECK = """
    config: {source_type: file, tags: {governance.data_owner: Sales}}
    entities:
      - {name: Accounts, path: accounts/*.csv, primary_key: [id]}
      - {name: Sales Reps, path: reps/*.csv, columns: [{name: id, type: integer}]}
      - name: Orders
        description: "Two\\nlines: {{ x }} # 'quoted'"
        path: orders/*.json
        load: {mode: snapshot}
        timezone: Europe/Madrid
        format: {decimal: ",", null_values: ["", NULL]}
        primary_key: [day, id]
        freshness: 36h
        columns:
          - {name: id, type: integer, required: true, unique: true, min: 0, max: 9007199254740993}
          - {name: day, type: date, formats: ["%d/%m/%Y"], min: 2020-01-01, max_age: 90m}
          - {name: at, type: timestamp, max: "2030-01-01T00:00:00+02:00"}
          - {name: amount, source_names: [Importe], type: "decimal(30,20)", min: -0.12345678901234567891, unit: EUR}
          - {name: share, type: float, allowed_values: [0.5, 1], tolerance: 0.001%}
          - {name: country, type: string, allowed_values: [NO, "010", "1e3", "null", ""], min_length: 0, max_length: 4}
          - {name: code, type: string, pattern: "(?:a)|(?:b)", min_distinct: 1, max_distinct: 9}
          - {name: loose, pattern: "x+", max_length: 3, tags: {security.sensitivity: internal, "odd key": "true"}}
          - {name: paid, type: boolean, allowed_values: ["true"]}
          - {name: email, type: string, tags: {security.classification: PII, security.sensitivity: high}, silver: hash}
          - {name: tier, type: json, path: customer.tier}
          - {name: account, references: Accounts.id, clean: {map: {"a: b": c}}}
          - {name: rep, type: integer, references: Sales Reps.id}
          - {name: replaces, type: integer, references: Orders.id}
        rules: [{name: Paid_Up, expression: "amount > 0 or not paid", description: Why., tolerance: 2%}]
        batch_rules: [{name: some, expression: "sum(amount) > 0"}]
        post_ingestion_tasks:
          volume_check: {min_rows: 0, max_rows: 50, action: warn}
          contract_check: {action: fail}
          distribution_check: {mute: [share]}
      - {name: Lines, parent: Orders, records: lines, columns: [{name: sku, type: string, required: true}]}
"""
CHECKS = ("primary_key", "freshness", "rules", "batch_rules", "checks", "timezone")


def exported(project, *selectors):
    result = project.grifo("export", "odcs", *selectors)
    schema = json.loads(shared("schemas/odcs/odcs-json-schema-v3.1.0.json").read_text())
    jsonschema.Draft201909Validator(schema).validate(yaml.safe_load(result.out))
    return result


def drafted(project, contract, file="Sales_Shop"):
    project.write("contract.yaml", contract if isinstance(contract, str) else yaml.safe_dump(contract))
    result = project.grifo("discover", "contract.yaml")
    project.write(f"entities/{file}.yml", result.out)
    return result


def contract(*properties, **table):
    schema = [{"name": "orders", "properties": list(properties), **table}]
    return {"apiVersion": "v3.1.0", "kind": "DataContract", "schema": schema}


def broken(project):
    return set(project.values("select check_name from control.findings where action <> 'warn'"))


def test_the_example_of_the_manual_gates_its_data(project):
    drafted(project, examples("odcs.md")["shop.odcs.yaml"])
    project.write("data/orders/1.csv", "OrderId,amount\n1,1\n2,\n3,3\n4,995\n")
    project.ingest()
    project.write("data/orders/2.csv", "OrderId,amount\n5,-1\n6,\n7,1001\n")
    project.ingest(expect=3)
    assert broken(project) == {"amount.min", "amount_null_values", "within_budget"}


def test_pii_flags_enums_and_both_bounds_are_carried_over(project):
    def pii(value):
        return {"customProperties": [{"property": "pii", "value": value}]}

    total = {"type": "sql", "name": "total", "query": "select sum(n) from {object}"}
    result = drafted(
        project,
        contract(
            {"name": "nick", "logicalType": "string", **pii("True")},
            {"name": "buyer", "logicalType": "object", "properties": [{"name": "nick", "pii": True}]},
            {"name": "shop", "logicalType": "string", "logicalTypeOptions": {"enum": ["a", None]}, **pii(False)},
            {"name": "size", "logicalType": "string", "enum": [{"value": "S"}, {"value": "M"}]},
            {"name": "n", "logicalType": "integer", "customProperties": [{"property": "enum", "value": [1, 2]}]},
            quality=[
                {"metric": "rowCount", "mustBeGreaterThan": 1, "mustBeLessThan": 9},
                total | {"mustBeGreaterThan": 0, "mustBeLessThan": 3},
            ],
        ),
    )
    (orders,) = load_project(project.root).entities
    assert [one.name for one in orders.columns if one.tags.get("security.classification")] == ["nick", "buyer"]
    assert (orders.checks.volume_check.min_rows, orders.checks.volume_check.max_rows) == (2, 8)
    assert "enum" not in result.err and "mustBe" not in result.err
    project.write("data/orders/1.csv", "nick,buyer,shop,size,n\nx,{},a,S,1\ny,{},b,L,3\n")
    project.ingest(expect=3)
    assert broken(project) == {"shop.allowed_values", "size.allowed_values", "n.allowed_values", "total_2"}


def test_a_round_trip_keeps_every_key(project, tmp_path):
    project.yaml("Sales_Shop.yml", EVERY_CHECK)
    result, other = exported(project, "Sales"), Workspace(tmp_path / "other")
    assert "ODCS has no field for 'tolerance' of Orders.share." in result.err
    drafted(other, result.out)
    assert load_project(other.root).entities == load_project(project.root).entities


def test_other_tools_find_the_checks_in_the_standard_fields(project):
    project.yaml("Sales_Shop.yml", EVERY_CHECK)
    document = yaml.safe_load(exported(project, "Orders").out)
    (orders,) = document["schema"]
    found = {part["name"]: part for part in orders["properties"]}
    assert found["id"]["logicalTypeOptions"] == {"format": "i64", "minimum": 0, "maximum": 9007199254740993}
    assert [found["id"][key] for key in ("required", "unique", "primaryKeyPosition")] == [True, True, 2]
    assert found["country"]["quality"][0]["arguments"] == {"validValues": ["NO", "010", "1e3", "null", ""]}
    assert found["replaces"]["relationships"] == [{"type": "foreignKey", "to": "Orders.id"}]
    assert found["account"]["quality"][0]["implementation"] == {"references": "Sales_Shop.Accounts.id"}
    assert (found["email"]["classification"], found["amount"]["physicalType"]) == ("PII", "decimal(30,20)")
    assert {"type": "library", "metric": "rowCount", "mustBeLessOrEqualTo": 50} in orders["quality"]
    assert document["slaProperties"] == [{"property": "latency", "value": 36, "unit": "h", "element": "Orders"}]


@pytest.mark.parametrize("folder", ["entities", "ingestion/grifo/demo/entities"])
def test_the_projects_own_entities_keep_their_checks_in_one_contract(project, tmp_path, folder):
    shutil.copytree(REPOSITORY / folder, project.root / "entities", dirs_exist_ok=True)
    drafted(other := Workspace(tmp_path / "other"), exported(project, "*").out)
    for old, new in zip(load_project(project.root).entities, load_project(other.root).entities, strict=True):
        assert [getattr(new, key) for key in CHECKS] == [getattr(old, key) for key in CHECKS]
        assert [(c.name, c.type, c.required, c.min, c.allowed_values) for c in new.columns] == [
            (c.name, c.type, c.required, c.min, c.allowed_values) for c in old.columns
        ]


def test_no_way_into_a_source_is_exported_or_drafted(project):
    config = {"source_type": "rest", "connection": {"base_url": "https://inner.example.com"}}
    project.declare(config=config, endpoint="/inner", params={"tenant": "inner"})
    result = exported(project, "Orders")
    assert "inner" not in result.out
    assert all(f"Left out '{key}'" in result.err for key in ("connection", "endpoint", "params"))
    own = [{"property": "grifo", "value": {"query": "drop table orders"}}]
    result = drafted(project, contract(customProperties=own) | {"servers": [{"type": "postgres", "schema": "shop"}]})
    assert "drop table" not in result.out and "Left out 'query' of orders" in result.err
    assert load_project(project.root).entities[0].table == "shop.orders"


def test_every_public_example_is_drafted_and_survives_a_round_trip(tmp_path):
    drafts = {}
    for file in shared("data/odcs-examples").glob("*.yaml"):
        first, second = (Workspace(tmp_path / file.stem / name) for name in "ab")
        if not yaml.safe_load(file.read_text())["schema"]:
            assert "no entity to draft" in first.grifo("discover", file, expect=2).err
            continue
        drafts[file.name] = drafted(first, file.read_text())
        drafted(second, exported(first, "*").out)
        assert load_project(second.root).entities == load_project(first.root).entities
    assert "{name: unique_id, type: integer, required: true}" in drafts["column-completeness.odcs.yaml"].out
    assert "Left out 'uniqueItems' of transactions_tbl.latest_txns." in drafts["all-data-types.odcs.yaml"].err


def test_each_check_passes_good_rows_and_stops_bad_ones(project):
    def part(name, kind, *quality, **options):
        return {"name": name, "logicalType": kind, "logicalTypeOptions": options, "quality": list(quality)}

    document = contract(
        part("a", "integer", exclusiveMinimum=0, multipleOf=2),
        part("b", "integer", maximum=5, exclusiveMaximum=True),
        part("c", "string", {"metric": "missingValues", "arguments": {"missingValues": [None, "n/a"]}, "mustBe": 0}),
        part("d", "string", {"rule": "validValues", "validValues": ["x", None]}),
        part("e", "string", {"metric": "duplicateValues", "mustBeLessThan": 1}),
        part("f", "string", {"metric": "nullValues", "mustBeBetween": [0, 1], "name": "few"}),
        part("g", "date", format="dd.MM.yyyy", maximum="2024-02-01"),
        part("h", "timestamp", exclusiveMinimum="2024-01-01 00:00:00", defaultTimezone="Asia/Tokyo"),
        part(
            "i", "integer", {"type": "sql", "query": "SELECT COUNT(*) FROM {object} WHERE {property} > 3;", "mustBe": 0}
        ),
        relationships=[{"from": "orders.i", "to": "orders.b"}],
        quality=[
            {"metric": "rowCount", "mustBeLessThan": 3},
            {"metric": "duplicateValues", "arguments": {"properties": ["a", "b"]}, "mustBe": 0},
        ],
    )
    assert "Left out" not in drafted(project, document).err
    header = "a,b,c,d,e,f,g,h,i\n"
    project.write("data/orders/1.csv", header + "2,1,x,x,1,x,01.02.2024,2024-01-01 00:00:01,1\n4,4,x,,2,,,,\n")
    project.ingest()
    project.write("data/orders/2.csv", header + "-1,5,n/a,y,1,,02.02.2024,2024-01-01 00:00:00,9\n" * 3)
    project.ingest(expect=3)
    assert broken(project) == {
        *("a_exclusive_minimum", "a_multiple_of", "b_exclusive_maximum", "c_missing_values", "d.allowed_values"),
        *("e.unique", "few", "g.max", "h.min", "i_sql", "i.references", "max_rows", "duplicate_values"),
    }


def test_objects_whose_names_grifo_cannot_take_get_others(project):
    schema = [
        {"name": name, "properties": [{"name": "番号"}]} for name in ("注文", "顧客", "Order Lines", "order_lines")
    ]
    assert (
        "顧客 is drafted as Table_2."
        in drafted(project, contract() | {"schema": schema, "servers": [{"type": "mysql"}]}).err
    )
    assert [entity.table for entity in load_project(project.root).entities] == [one["name"] for one in schema]


def test_what_grifo_cannot_run_is_listed_and_the_rest_stays(project):
    document = contract(
        {"name": "a", "logicalType": "string", "required": True, "logicalTypeOptions": {"pattern": "^(?=a)b$"}},
        {"name": "b", "logicalType": "date", "logicalTypeOptions": {"minimum": "soon", "maximum": "2030-01-01"}},
        {"name": "c", "logicalType": "object", "properties": [{"name": "mail", "classification": "pii"}]},
        {"name": "d", "relationships": [{"to": "other.yaml#/schema/x/properties/y"}]},
        quality=[
            {"type": "text", "description": "Looks right."},
            {"type": "custom", "engine": "soda", "implementation": "checks"},
            {
                "type": "sql",
                "name": "peek",
                "query": "select count(*) from {object} where a in (from 'x.csv')",
                "mustBe": 0,
            },
            {"type": "sql", "query": "select count(*) from other", "mustBe": 0},
        ],
    )
    listed = drafted(project, document).err
    places = [
        "columns.a.pattern",
        "columns.b.min",
        "'properties' of orders.c",
        "d relationships[1]",
        "batch_rules.peek",
    ]
    assert [place for place in [*places, "quality[1]", "quality[2]", "quality[4]"] if place not in listed] == []
    (orders,) = load_project(project.root).entities
    assert (orders.column("a").required, orders.column("b").max, orders.batch_rules) == (True, "2030-01-01", ())
    assert orders.column("c").tags == {"security.classification": "PII"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("config: {source_type: file}", "c.yaml:1: This is no ODCS v3 contract"),
        ("kind: DataContract\napiVersion: v2.2.2", "no ODCS v3 contract"),
        ("a: [", "not valid YAML"),
        ("kind: DataContract\napiVersion: v3.0.0\nschema: {a: b}", "c.yaml:3: 'schema' must be a list"),
        ("kind: DataContract\napiVersion: v3.0.0\nschema:\n- id: a", "c.yaml:4: 'name' is missing"),
        (
            "kind: DataContract\napiVersion: v3.0.0\nschema:\n- name: a\n  properties: [{name: b, unique: 2}]",
            "c.yaml:5",
        ),
    ],
)
def test_a_faulty_contract_is_refused_with_its_line(project, text, message):
    project.write("c.yaml", text)
    result = project.grifo("discover", "c.yaml", expect=2)
    assert (result.out, message in result.err) == ("", True)

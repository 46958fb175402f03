"""A program written against any release finds every name that it uses."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from release.released import RELEASES, python
from support import REPOSITORY
from support.workspace import load_project

# What users' own files call. `grifo generate` replaces the generated models.
CALLERS = ("README.md", "docs/**/*.md", "models/marts/*.*")

ENTITIES = {
    "Sales_Shop.yml": """
        config: {source_type: file, tags: {governance.data_owner: Sales}}
        entities:
          - {name: Plain, path: data/*.csv}
          - name: Orders
            description: One row for each order.
            path: data/orders/*.csv
            format: {type: csv, delimiter: ";", encoding: cp1252, decimal: ",", null_values: [NA], tolerance: 0.1}
            batch: per_run
            timezone: Europe/Madrid
            primary_key: [Order Id]
            freshness: 2d
            columns:
              - {name: Order Id, type: integer, required: true, unique: true, min: 1, source_names: [Number]}
              - {name: placed, type: date, formats: ["%d/%m/%Y"], max_age: 30d, tolerance: 0.5}
              - {name: total, type: "decimal(9,2)", unit: EUR, max: 1000}
              - {name: state, allowed_values: [a, b], clean: {trim: true, case: lower, map: {x: a}}, type: string}
              - {name: email, pattern: ".+@.+", silver: hash, tags: {security.classification: PII}}
            rules: [{name: positive, expression: total > 0}]
            post_ingestion_tasks:
              volume_check: {min_rows: 1, action: warn}
              schema_capture: {breaking: fail}
              distribution_check: {sensitivity: high, mute: [state]}
              pii_check: {enabled: false}
          - {name: Stock, path: data/stock/*.csv, load: {mode: snapshot}, snapshot_date_from: "%Y-%m-%d", format: {}}
    """,
    "Sales_Crm_MX.yml": """
        config: {source_type: relational, connection: {url: "sqlite:///crm.db"}}
        entities:
          - {name: Deals, table: deals, primary_key: [id], load: {mode: delta, cursor: changed_at, lookback: 1h}}
    """,
    "Support_Desk.yml": """
        config:
          source_type: rest
          connection: {base_url: "https://desk.example", auth: {type: bearer, token: "${TOKEN}"}, timeout: 5s}
        entities:
          - name: Tickets
            endpoint: /tickets
            params: {state: all}
            records: data
            pagination: {type: cursor, parameter: after, path: next}
            primary_key: [id]
            load: {mode: delta, cursor: id, parameter: since, start: 1}
    """,
}
CONFIG_HASHES = {
    "Sales_Crm_MX.Deals": "db2062db26a4246d",
    "Sales_Shop.Plain": "dad60102f380b136",
    "Sales_Shop.Orders": "b5a57029bebaa48d",
    "Sales_Shop.Stock": "e561f1bd1261e00f",
    "Support_Desk.Tickets": "fded51886052fe6a",
}


def names(checkout):
    ran = python(checkout, Path(__file__).with_name("names.py"))
    assert ran.returncode == 0, ran.stderr
    return set(ran.stdout.splitlines())


def public_names(checkout):
    called = " ".join(file.read_text() for pattern in CALLERS for file in checkout.glob(pattern))
    return {name for name in names(checkout) if not name.startswith("grifo.") or re.search(rf"{name}\b", called)}


@pytest.fixture(scope="module")
def promised(released):
    """By format."""
    return {version: public_names(released(version)) for version in RELEASES}


def test_every_command_flag_key_column_and_macro_is_still_there(promised):
    assert set().union(*promised.values()) - names(REPOSITORY) == set()


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (1, "grifo quarantine discard --refetch"),
        (1, "entity_file.entities.columns.clean.case: upper"),
        (1, "project.environments.alerts.min_severity"),
        (1, "control.findings.observed float"),
        (1, "gold.fct_findings.finding_type"),
        (2, "grifo.relationships_hold"),
        (2, "grifo erase --where-file"),
        (2, "entity_file.entities.load.deletes.scan_every"),
        (2, "control.corrections.reason string"),
        (2, "python Project.retract(reason)"),
    ],
)
def test_the_loss_of_any_kind_of_name_would_be_seen(promised, version, name):
    assert name in promised[version]


def test_the_names_in_profiles_yml_are_still_there():
    assert import_module("grifo.transform.lake_plugin").Plugin
    assert import_module("grifo.fabric.dbt_credential").EnvironmentCredential


def test_the_same_yaml_has_the_config_hash_that_the_release_gave_it(project):
    """Another hash would make every entity look changed, and have its failed batches judged again."""
    for name, text in ENTITIES.items():
        project.yaml(name, text)
    assert {entity.id: entity.config_hash for entity in load_project(project.root).entities} == CONFIG_HASHES

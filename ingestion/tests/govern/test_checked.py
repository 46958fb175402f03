import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
from msgspec import structs

from grifo.config.environment import load_environment
from grifo.config.project import parse_project, read_config_files
from grifo.core.errors import UsageError
from grifo.govern import checked

FILES = {
    "Sales_Api": """
        config:
          source_type: rest
          tags: {governance.data_owner: Sales}
          connection: {base_url: "https://api.example.com", timeout: 90s, auth: {type: bearer, token: "${TOKEN}"}}
        entities:
          - name: Orders
            endpoint: /orders
            method: POST
            body: {size: 1, exact: 1.0, "on": true, text: "1", big: 123456789012345678901234567890, none: null, in: []}
            timezone: UTC
            format: {}
            primary_key: [Id]
            load: {mode: delta, cursor: at, parameter: since, lookback: 2d}
            columns:
              - {name: Id, type: string, tolerance: 0, clean: {map: {"ñ": ""}}}
              - {name: at, type: timestamp, max_age: 36h}
            post_ingestion_tasks:
              volume_check: {}
              distribution_check: {mute: [id, {column: at, check: range, until: 2027-01-31}]}
          - {name: Lines, parent: Orders, records: lines}
    """,
    "_scheduler": """
        holidays: [2027-01-01]
        loads: [{domain: Sales, frequency: intraday, every: 15m, window: {start: "06:00", end: "20:30"}}]
    """,
    "_tasks": "tasks: [{name: tidy, type: command, command: echo done, timeout: 5m}]",
}


@pytest.fixture
def parser(monkeypatch):
    monkeypatch.setattr(checked, "parse_project", counting := Mock(wraps=parse_project))
    return counting


def config(project):
    root = project.root
    return checked.checked_project(root, load_environment(root, None), read_config_files(root), keep=True)


def kept(project):
    [file] = project.root.glob("target/grifo/*/checked-config")
    return file


def test_the_kept_configuration_is_the_one_that_was_checked(project, parser):
    for name, text in FILES.items():
        project.yaml(f"{name}.yml", text)
    first, again = config(project), config(project)
    assert parser.call_count == 1
    assert repr(again) == repr(first)
    assert [entity.config_hash for entity in again.entities] == [entity.config_hash for entity in first.entities]


def test_an_edit_is_seen_and_so_is_its_fault(project):
    project.declare(path="a.csv")
    config(project)
    project.declare(path="b.csv")
    assert config(project).entities[0].path == "b.csv"
    project.declare(pth="b.csv")
    for _ in range(2):
        with pytest.raises(UsageError, match="'pth' is an unknown key"):
            config(project)


def test_another_grifo_checks_again(project, parser, tmp_path, monkeypatch):
    project.declare()
    (rules := tmp_path / "grifo/config/rules.py").parent.mkdir(parents=True)
    monkeypatch.setattr(checked.grifo, "__file__", str(tmp_path / "grifo/__init__.py"))
    for code, checks in (("old", 1), (None, 1), ("newer", 2)):
        if code:
            rules.write_text(code)
        config(project)
        assert parser.call_count == checks


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:-9], lambda whole: whole.replace(b"a.csv", b"b.csv")]
)
def test_a_damaged_copy_is_not_used(project, damage):
    project.declare(path="a.csv")
    config(project)
    kept(project).write_bytes(damage(kept(project).read_bytes()))
    assert config(project).entities[0].path == "a.csv"


def test_what_would_not_be_read_back_as_it_is_is_not_kept(project, monkeypatch):
    def with_a_tuple(*arguments):
        parsed = parse_project(*arguments)
        return replace(parsed, entities=(structs.replace(parsed.entities[0], body=(1, 2)),))

    monkeypatch.setattr(checked, "parse_project", with_a_tuple)
    project.declare()
    assert [config(project).entities[0].body for _ in range(2)] == [(1, 2), (1, 2)]


def test_a_folder_that_cannot_keep_it_still_works(project):
    project.declare(path="a.csv")
    project.write("target", "a file in the folder's place")
    assert config(project).entities[0].path == "a.csv"


def test_a_run_with_nothing_new_opens_no_duckdb(project):
    project.declare(columns=[{"name": "id", "pattern": "[0-9]+"}])
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    program = "import sys, grifo; print(grifo.open_project().ingest().outcomes[0].status, 'duckdb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=project.root, text=True) == "no_change False\n"

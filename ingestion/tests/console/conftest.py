import shutil

import duckdb
import pytest

from support.browser import chromium
from support.demo import played_demo


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return played_demo(tmp_path_factory).project


@pytest.fixture(scope="module")
def browser():
    with chromium() as console:
        yield console


@pytest.fixture
def console(browser):
    """Every test also checks that the page raised no error and asked for nothing."""
    browser.troubles.clear()
    yield browser
    assert browser.troubles == []


@pytest.fixture
def edited_console(demo, project):
    """The console of a copy of the demo's Gold, after some SQL has changed that."""

    def build(sql, *parameters):
        shutil.copy(demo.root / "warehouse.duckdb", project.root)
        with duckdb.connect(project.root / "warehouse.duckdb") as connection:
            for statement in connection.extract_statements(sql):
                connection.execute(statement, parameters if statement.named_parameters else ())
        project.grifo("console", "--output", "console.html")
        return project.root / "console.html"

    return build

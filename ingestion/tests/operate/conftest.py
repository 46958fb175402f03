import pytest

from grifo.transform.runner import DbtRun


@pytest.fixture
def dbt_calls(monkeypatch):
    """Stands in for dbt where only what is run, and when, matters. The end-to-end tests run it."""
    calls = []

    def record(project, arguments, *_):
        calls.append(" ".join(arguments))
        return DbtRun(True, ())

    monkeypatch.setattr("grifo.operate.dbt_steps.run_dbt", record)
    return calls

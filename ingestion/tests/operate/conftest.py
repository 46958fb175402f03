import pytest

from support.dbt import fake_dbt


@pytest.fixture
def dbt_calls(monkeypatch):
    return fake_dbt(monkeypatch)

"""A Spark task cannot renew the notebook's token. The tasks run in this process, in place of an executor."""

import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import yaml

from grifo.access import entra
from grifo.access.lending import lend
from grifo.access.storage import STORAGE_SCOPE
from grifo.config.credential import Credential

NOTEBOOK = Credential("notebook")
SOURCE = """
from grifo.access.entra import entra_token
from grifo.access.storage import STORAGE_SCOPE
from grifo.config.credential import Credential

def rows():
    return [{"id": len(entra_token(Credential("notebook"), STORAGE_SCOPE))}]
"""


def sign_in_for(monkeypatch, *seconds):
    lives = list(seconds)
    monkeypatch.setattr(entra, "_from_notebook", lambda *_: (f"token-{lives[0]}", time.time() + lives.pop(0)))


def test_a_token_with_minutes_left_is_renewed_before_it_is_lent(tenant, monkeypatch):
    sign_in_for(monkeypatch, 400, 3600)
    assert entra.entra_token(NOTEBOOK, STORAGE_SCOPE) == "token-400"
    assert lend(None, NOTEBOOK).tokens[NOTEBOOK, STORAGE_SCOPE][0] == "token-3600"


@pytest.fixture
def in_process_spark(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", Mock())
    from grifo.load.spark import driver

    context = SimpleNamespace(defaultParallelism=1, broadcast=lambda value: Mock(value=value))
    monkeypatch.setattr(driver, "spark_context", lambda _: nullcontext(context))
    monkeypatch.setattr(driver, "check_executors", Mock())
    monkeypatch.setattr(driver, "run_job", lambda _, task, **__: [task()])
    yield
    # They hold the stand-in for pyspark.
    for name in ("driver", "session"):
        del sys.modules[f"grifo.load.spark.{name}"]
        delattr(sys.modules["grifo.load.spark"], name)


def test_a_load_that_outlasts_its_token_is_sent_again_with_a_new_one(tenant, in_process_spark, monkeypatch):
    project = tenant.project
    settings = yaml.safe_load((project.root / "grifo.yml").read_text())
    settings["environments"]["prod"]["executor"] = {"type": "spark"}
    project.write("grifo.yml", yaml.safe_dump(settings, sort_keys=False))
    project.write("sources/shop.py", SOURCE)
    entities = [{"name": "Orders", "function": "sources.shop:rows"}]
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "python"}, "entities": entities}))
    sign_in_for(monkeypatch, -1, 3600)
    assert [row["status"] for row in project.ingest()] == ["published"]
    assert project.values("select id from sales_shop.orders") in ([10], ["10"])

import os

import pytest

from support.workspace import Workspace

os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
os.environ.pop("GRIFO_ENV", None)


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path / "project")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time at which they were made, and each worker must give a test the same name."""
    return argname if isinstance(val, bytes) else None

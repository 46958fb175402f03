import os

import pytest

from support.workspace import Workspace

os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
os.environ.pop("GRIFO_ENV", None)


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path / "project")

import pytest

from support import REPOSITORY, need


def installed(relative, name):
    path = REPOSITORY / relative
    need(path.exists(), name)
    return path


@pytest.fixture(scope="session")
def python():
    return installed(".venv-conformance/bin/python", "The environment of `make conformance`")


@pytest.fixture(scope="session")
def dotnet_root():
    return installed(".venv-programs/lib/dotnet", ".NET, which `make conformance` gets with micromamba,")


@pytest.fixture(scope="session")
def actionlint():
    return installed(".venv-programs/bin/actionlint", "actionlint, which `make conformance` gets with micromamba,")

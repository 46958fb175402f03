import pytest

from release.released import check_out


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("released"))

from functools import cache

import pytest

from release.released import RELEASES, check_out


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Gives the checkout of the release that wrote a format."""
    return cache(lambda version: check_out(RELEASES[version], tmp_path_factory.mktemp(f"format_{version}")))

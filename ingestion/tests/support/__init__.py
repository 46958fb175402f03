"""Helpers that tests share."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]


def shared(relative):
    """A public data set beside the checkout. It is not part of the project, so a test skips without it."""
    path = REPOSITORY.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"the public files '{relative}' are not beside the checkout")
    return path


def need(found, package):
    """Skip when a system package is missing; .ci/run installs them all, so there it is a failure."""
    if not found:
        (pytest.fail if os.environ.get("GRIFO_TESTS_NEED_ALL") else pytest.skip)(f"{package} is not installed")
    return found

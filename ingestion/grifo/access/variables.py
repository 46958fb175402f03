"""References to environment variables."""

import os

from grifo.access.redaction import remember
from grifo.config.scalars import REFERENCE
from grifo.core.errors import GrifoError


def expand_variables(text: str) -> str:
    """For the credential that opens Key Vault, which cannot itself come from there."""
    return REFERENCE.sub(lambda found: remember(variable(found[1].strip())), text)


def variable(name: str) -> str:
    # A secret that was read from a file often ends with that file's line end.
    if value := os.environ.get(name, "").rstrip("\r\n"):
        return value
    raise GrifoError(f"The environment variable {name} is not set. Set it, and run again.", code="missing_secret")

"""Orders as a Python source gives them: one dict each."""

import json
from pathlib import Path


def orders(path):
    with Path(path).open() as lines:
        yield from map(json.loads, lines)

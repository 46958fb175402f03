"""Stands in for `python -m pip download`: each wheel is an empty file. test_wheels.py runs the real pip."""

import sys
from pathlib import Path

if __name__ == "__main__":
    folder = Path(sys.argv[sys.argv.index("--dest") + 1])
    folder.mkdir()
    for pin in (argument for argument in sys.argv if "==" in argument):
        (folder / f"{pin}.whl").touch()

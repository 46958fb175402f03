"""Stands in for the module that Fabric gives a notebook. Paths are local, and an audience is named in its token."""

import shutil
from pathlib import Path
from types import SimpleNamespace

from support.storage import entra_like_token


class Exit(BaseException):
    pass


def _exit(value):
    assert isinstance(value, str)
    raise Exit(value)


def _copy(source, target):
    source, target = (Path(path.removeprefix("file:")) for path in (source, target))
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def _put(path, content, overwrite):
    with Path(path).open("w" if overwrite else "x") as file:
        file.write(content)


credentials = SimpleNamespace(getToken=lambda audience: entra_like_token(asked_for=audience))
fs = SimpleNamespace(
    cp=_copy, put=_put, exists=lambda path: Path(path).exists(), head=lambda path: Path(path).read_text()
)
notebook = SimpleNamespace(exit=_exit)

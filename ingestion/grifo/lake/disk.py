"""A lakehouse's files on a local disk, written so that a power cut leaves each whole or absent.

A file is flushed before it gets its name, and its folder after. So whatever is written next can rely on it.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path


def write(path: Path, content: bytes, *, durable: bool, if_absent: bool = False) -> None:
    """Raises FileExistsError if the file must be absent and is not."""
    _make_folder(path.parent)
    draft = path.with_name(f"{path.name}#{secrets.randbits(48)}")
    try:
        draft.write_bytes(content)
        if durable:
            _flush(draft)
        (os.link if if_absent else os.replace)(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        _flush(path.parent)


def move(file: Path, path: Path) -> None:
    _make_folder(path.parent)
    _flush(file)
    shutil.move(file, path)
    _flush(path.parent)


def link(file: Path, path: Path) -> None:
    """As good as a copy, since no file is ever changed in place."""
    _make_folder(path.parent)
    path.unlink(missing_ok=True)
    os.link(file, path)
    _flush(path.parent)


@contextmanager
def flushing(root: Path, folder: Path) -> Iterator[None]:
    """Flushes the files that appear in `folder` within the block, and the folders from `root` down to them."""
    before = _names(folder)
    yield
    written = [folder / name for name in _names(folder) - before]
    folders = {parent for path in written for parent in path.parents if parent.is_relative_to(root)}
    for path in (*written, *folders):
        with suppress(FileNotFoundError):
            _flush(path)


def files(folder: Path, within: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """At any depth, each with its path from `folder`. A draft has # and a number after its name, as in delta-rs."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from files(folder / entry.name, f"{within}{entry.name}/")
            elif not entry.name.partition("#")[2].isdigit():
                yield within + entry.name, entry


def stats(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    for name, entry in files(folder):
        try:
            yield name, entry.stat()
        except FileNotFoundError:
            continue


def _names(folder: Path) -> set[str]:
    return set(os.listdir(folder)) if folder.is_dir() else set()  # noqa: PTH208


def _make_folder(folder: Path) -> None:
    """All levels are made before any is flushed, so that the disk takes them in one write."""
    missing = list(takewhile(lambda level: not level.is_dir(), (folder, *folder.parents)))
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
    for level in missing:
        _flush(level.parent)


def _flush(path: Path) -> None:
    # Windows cannot open a folder, and flushes only a file that is open for writing.
    if os.name == "nt" and path.is_dir():
        return
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)

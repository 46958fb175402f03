"""A lakehouse's files on a local disk, written so that a power cut leaves each whole or absent.

A file is flushed before it gets its name, and its folder after. So whatever is written next can rely on it.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

_WORTH_WRITING_BEHIND = 2**20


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


def write_behind(handle: int, start: int, end: int) -> None:
    """Starts those bytes on their way to the disk, so that the flush of a large file has little left to wait for."""
    # Linux keeps pages that it has yet to write, so they can still be read from memory.
    if sys.platform == "linux" and end - start >= _WORTH_WRITING_BEHIND:
        os.posix_fadvise(handle, start, end - start, os.POSIX_FADV_DONTNEED)


@contextmanager
def flushing(folder: Path) -> Iterator[None]:
    """Flushes the files that another library writes to `folder` within the block."""
    _make_folder(folder)
    before = _names(folder)
    yield
    for path in (*(folder / name for name in _names(folder) - before), folder):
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

"""A raw file as plain UTF-8, at a path that DuckDB takes literally."""

import gzip
import re
import shutil
import zlib
from pathlib import Path

from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.read.limits import MAX_UNPACKED_BYTES, check_unpacked
from grifo.read.part import unreadable
from grifo.read.rows import LocalFile

CHUNK_BYTES = 4 * 2**20


def literal_path(path: Path, scratch: Path) -> Path:
    """DuckDB reads every path as a glob, and has no escape for all of its special characters."""
    is_special = re.search(r"[*?\[\\\ud800-\udfff]", path.absolute().as_posix())
    return Path(shutil.copyfile(path, scratch_file(scratch))) if is_special else path.absolute()


def as_utf8(file: LocalFile, encoding: str | None, scratch: Path) -> Path:
    path = _unpacked(file, scratch) if file.origin.lower().endswith(".gz") else file.path
    if encoding is None:
        return literal_path(path, scratch)
    target = scratch_file(scratch)
    try:
        with path.open(encoding=encoding, newline="") as text, target.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
    except (UnicodeError, LookupError) as error:
        message = f"The file cannot be read as {encoding}. Set format.encoding to the encoding it was saved in."
        raise unreadable(message, file.origin, error) from error
    return target


def not_utf8(place: str, error: object = "") -> GrifoError:
    message = "The file is not UTF-8 text. Set format.encoding, such as cp1252 or utf-16, or save it as UTF-8."
    return unreadable(message, place, error)


def _unpacked(file: LocalFile, scratch: Path) -> Path:
    target, packed_size = scratch_file(scratch), file.path.stat().st_size
    try:
        with gzip.open(file.path) as packed, target.open("wb") as out:
            while chunk := packed.read(CHUNK_BYTES):
                out.write(chunk)
                check_unpacked(out.tell(), packed_size, MAX_UNPACKED_BYTES, file.origin)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable("The gzip file is damaged or cut short. Have it sent again.", file.origin, error) from error
    return target

"""Tells a renamed file from a new or a corrected one, so that it keeps its rows and is not loaded again."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from msgspec import Struct

from grifo.core.errors import GrifoError
from grifo.extract.folder import SourceFile, StillWrittenError
from grifo.journal.log import Journal


class _Known(Struct, frozen=True):
    """The last version of a file that was taken."""

    name: str
    sha256: str
    size: int
    stamp: str
    day: date
    has_rows: bool


def find_renames(journal: Journal, by_date: Mapping[date, list[SourceFile]], *, is_dated: bool) -> dict[str, str]:
    """New names by old. Only a file with the size of one that has changed or gone is read.

    A file was renamed when its content is now under another name, and either its old name has other content, as after
    a log rotation, or that name is gone and the time of writing is the same. A copy or a second delivery is neither.
    """
    known = {old.name: old for old in _known_files(journal)}
    listed = {file.origin: file for files in by_date.values() for file in files}
    unchanged = {name for name, file in listed.items() if name in known and known[name].stamp == file.stamp}
    vacated: dict[str, list[_Known]] = defaultdict(list)
    for old in known.values():
        # Empty files have the same content, so a match between two of them is no evidence of a rename.
        if old.has_rows and old.name not in unchanged:
            vacated[old.sha256].append(old)
    sizes = {_size(old.stamp) for alike in vacated.values() for old in alike}

    renames: dict[str, str] = {}
    for day, files in by_date.items():
        for file in (file for file in files if file.origin not in unchanged and _size(file.stamp) in sizes):
            for old in vacated.get(_sha256(file), ()):
                is_candidate = old.name != file.origin and old.name not in renames and (old.day == day or not is_dated)
                if is_candidate and _has_left(old, successor=listed.get(old.name), new=file):
                    renames[old.name] = file.origin
                    break
    strangers = [listed[name] for name in sorted(listed.keys() - unchanged - set(renames.values()))]
    for old in (old for alike in vacated.values() for old in alike if old.name in listed and old.name not in renames):
        # A log gains its last rows before it is rotated.
        grown = next((file for file in strangers if file.origin != old.name and _begins_with(file, old)), None)
        if grown and not is_dated and grown.origin not in renames.values() and not _begins_with(listed[old.name], old):
            renames[old.name] = grown.origin
    # A file that was moved over another, and whose own name was not used again, is no rotation.
    return {old: new for old, new in renames.items() if old in listed or new not in known or new in renames}


def _known_files(journal: Journal) -> Iterator[_Known]:
    for batch in journal.state.since_refresh():
        for index, file in enumerate(batch.manifest.files):
            name = batch.name_of(file)
            stamp, sha256 = journal.state.stamps.get(name, ("", ""))
            had_erased_rows = bool(file.parsed and (file.parsed.rows_left_out or batch.rows_erased))
            yield _Known(
                name=name,
                sha256=file.sha256,
                size=file.size,
                stamp=stamp if sha256 == file.sha256 else f"{file.size}:",
                day=batch.manifest.snapshot_date,
                has_rows=any(batch.landing.file_rows[index : index + 1]) or had_erased_rows,
            )


def _has_left(old: _Known, successor: SourceFile | None, new: SourceFile) -> bool:
    if not successor:
        # A stamp starts with the size and the time of writing, or in the cloud the ETag. A rename keeps both.
        return old.stamp.split(":")[:2] == new.stamp.split(":")[:2]
    return _size(successor.stamp) != _size(old.stamp) or _sha256(successor) not in ("", old.sha256)


def _begins_with(file: SourceFile, old: _Known) -> bool:
    """And has more."""
    return _sha256(file, first_bytes=old.size) == old.sha256 != _sha256(file, first_bytes=old.size + 1)


def _size(stamp: str) -> str:
    return stamp.partition(":")[0]


def _sha256(file: SourceFile, first_bytes: int = sys.maxsize) -> str:
    """Empty for a file that cannot be read now, which the load goes on to report."""
    digest = hashlib.sha256()
    try:
        for chunk in file.chunks():
            digest.update(memoryview(chunk)[:first_bytes])
            if (first_bytes := first_bytes - len(chunk)) < 0:
                break
    except (StillWrittenError, GrifoError):
        return ""
    return digest.hexdigest()

"""Copies new source files to raw, and groups them into batches."""

import hashlib
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

from grifo.access.secrets import resolve_credential
from grifo.bronze.raw_store import RAW
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.core.scratch import scratch_file
from grifo.extract.archives import UnopenedArchive, list_archives_too, with_members
from grifo.extract.delivery import Delivery, Extracted, Listing
from grifo.extract.extraction import Extraction
from grifo.extract.folder import SourceFile, StillWrittenError, is_unfinished, list_folder, still_written
from grifo.extract.renames import find_renames
from grifo.journal.entries import Renamed, Stamped
from grifo.journal.log import JOURNALS
from grifo.journal.records import RawFile
from grifo.lake.disk import write_behind
from grifo.lake.locks import LOCKS
from grifo.read.rows import LocalFile

_OWN_FOLDERS = (RAW, JOURNALS, LOCKS, "Tables", ".scratch")
_DATE_PARTS = {"Y": r"\d{4}", "y": r"\d\d", "j": r"\d{3}", "b": "[A-Za-z]{3}", "B": "[A-Za-z]{3,9}"}


def extract(extraction: Extraction) -> Iterator[Extracted]:
    return take_files(extraction, *_list(extraction))


def take_files(extraction: Extraction, listed: list[SourceFile], members: str = "*") -> Iterator[Extracted]:
    """The batches of those files that are new or changed. `listed` are all that the source has now.

    `members` is the pattern of those to take from a zip file.
    """
    entity, new_stamps = extraction.entity, dict[str, tuple[str, str]]()
    stamps = ChainMap(new_stamps, extraction.journal.state.stamps)
    listed = with_members(listed, members, extraction.scratch, stamps)
    by_date: dict[date, list[SourceFile]] = defaultdict(list)
    yield Listing(frozenset(file.origin for file in listed))
    for file in sorted(listed, key=lambda file: _natural_order(file.origin)):
        try:
            by_date[_snapshot_date(extraction, file)].append(file)
        except GrifoError as error:
            yield error
    if extraction.comparison:
        days = sorted(by_date)[-1:] if entity.load.mode == "snapshot" else sorted(by_date)
        yield from _compared(extraction, [file for day in days for file in by_date[day]])
        return
    is_dated = bool(entity.snapshot_date_from)
    if entity.load.mode == "append" and (renames := find_renames(extraction.journal, by_date, is_dated=is_dated)):
        yield Renamed(run_id=extraction.run_id, names=renames)
    taker = _Taker(extraction, stamps)
    for snapshot_date, files in sorted(by_date.items()):
        is_per_file = entity.batch == "per_file" and entity.load.mode == "append"
        for group in [[file] for file in files] if is_per_file else [files]:
            try:
                if raw_files := taker.take(group, snapshot_date):
                    yield Delivery(raw_files, snapshot_date)
            except GrifoError as error:
                yield error
    if changed := {
        name: stamp for name, stamp in new_stamps.items() if extraction.journal.state.stamps.get(name) != stamp
    }:
        yield Stamped(run_id=extraction.run_id, stamps=changed)


def _compared(extraction: Extraction, files: list[SourceFile]) -> Iterator[Extracted]:
    # Imported here, so that a run with nothing new loads no reader.
    from grifo.extract.query_result import deliver

    copies = [LocalFile(scratch_file(extraction.scratch), file.origin) for file in files]
    for file, copy in zip(files, copies, strict=True):
        with copy.path.open("wb") as out:
            out.writelines(file.chunks())
    return deliver(extraction, copies, is_empty=not copies)


def _list(extraction: Extraction) -> tuple[list[SourceFile], str]:
    path = extraction.entity.path or ""
    bronze = extraction.bronze
    if "://" in path:
        from grifo.extract.bucket import list_bucket

        own = extraction.entity.source.connection.credential
        credential = resolve_credential(own, bronze.credential) if own else bronze.credential
        files, members = list_archives_too(path, lambda pattern: list_bucket(pattern, credential))
    else:
        files, members = list_archives_too(path, lambda pattern: list_folder(extraction.root, pattern))
    # Once files have come, an absent one is usual: they are often moved away after loading.
    if files is None and not extraction.journal.state.batches:
        message = "Nothing exists at this path. Correct 'path'; a relative one starts at the project's root."
        raise GrifoError(message, code="missing_path", place=path)
    # A wide pattern can reach into the lakehouse, which is also a usual place for source files.
    own_folders = tuple(f"{bronze.location}/{folder}/" for folder in _OWN_FOLDERS)
    outside = (file for file in files or () if not file.location.startswith(own_folders))
    return [file for file in outside if not is_unfinished(file.origin)], members


def _natural_order(origin: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", origin))]


def _snapshot_date(extraction: Extraction, file: SourceFile) -> date:
    pattern = extraction.entity.snapshot_date_from
    if not pattern:
        return extraction.started_at.date()
    if found := date_in_name(pattern, file.origin):
        return found
    if isinstance(file, UnopenedArchive):
        raise file.error
    message = f"The file's name has no date written as {pattern}. Rename it, or correct 'snapshot_date_from' or 'path'."
    raise GrifoError(message, code="no_date_in_name", place=file.origin)


def date_in_name(pattern: str, origin: str) -> date | None:
    shape = re.sub("%(.)", lambda part: _DATE_PARTS.get(part[1], r"\d\d?"), re.escape(pattern))
    # Digits may follow only the longest match, as the time does in 20240131235959.
    for text in (origin.rpartition("/")[2], origin):
        for found in re.finditer(rf"(?<!\d)(?=({shape})(?:\d{{4}}|\d{{6}})?(?!\d))", text):
            try:
                return datetime.strptime(found[1], pattern).replace(tzinfo=UTC).date()
            except ValueError:
                continue
    return None


class _Taker:
    """Decides which files are new. A file is read at most once, being hashed as it is copied."""

    def __init__(self, extraction: Extraction, stamps: MutableMapping[str, tuple[str, str]]) -> None:
        self._extraction, self._stamps = extraction, stamps
        self._state = extraction.journal.state
        batches = self._state.since_refresh()
        self._latest = {b.name_of(file): file for b in batches if not b.refetch for file in b.manifest.files}
        self._copies: dict[str, Path] = {}

    def take(self, files: list[SourceFile], snapshot_date: date) -> tuple[RawFile, ...]:
        try:
            hashes = {file.origin: self._hash(file) for file in files}
            if self._extraction.entity.load.mode == "append":
                files = [file for file in files if not self._is_seen(file.origin, hashes[file.origin])]
            elif self._is_same_snapshot(hashes, snapshot_date):
                files = []
            return tuple(self._store(file, hashes[file.origin]) for file in files)
        finally:
            while self._copies:
                self._copies.popitem()[1].unlink(missing_ok=True)

    def _is_seen(self, origin: str, sha256: str) -> bool:
        return origin in self._latest and self._latest[origin].sha256 == sha256

    def _is_same_snapshot(self, hashes: dict[str, str], snapshot_date: date) -> bool:
        if not all(self._is_seen(origin, sha256) for origin, sha256 in hashes.items()):
            return False
        # With fewer files than before, the rows of the missing ones are gone, which makes a new snapshot.
        is_dated = bool(self._extraction.entity.snapshot_date_from)
        manifests = (batch.manifest for batch in reversed(self._state.since_refresh()) if not batch.refetch)
        last = next((found for found in manifests if not is_dated or found.snapshot_date == snapshot_date), None)
        return last is not None and hashes.keys() == {file.origin for file in last.files}

    def _hash(self, file: SourceFile) -> str:
        stamp, sha256 = self._stamps.get(file.origin, ("", ""))
        return sha256 if stamp == file.stamp and self._is_seen(file.origin, sha256) else self._copy(file)

    def _copy(self, file: SourceFile) -> str:
        digest = hashlib.sha256()
        copy = self._copies[file.origin] = self._extraction.scratch / stable_id(file.origin)
        try:
            with copy.open("wb") as target, ThreadPoolExecutor(1) as hasher:
                for chunk in file.chunks():
                    hashed, start = hasher.submit(digest.update, chunk), target.tell()
                    target.write(chunk)
                    write_behind(target.fileno(), start, target.tell())
                    hashed.result()
        except StillWrittenError:
            raise still_written(file.origin) from None
        self._stamps[file.origin] = (file.stamp, digest.hexdigest())
        return digest.hexdigest()

    def _store(self, file: SourceFile, sha256: str) -> RawFile:
        if file.origin not in self._copies:
            sha256 = self._copy(file)
        return self._extraction.store_raw(self._copies[file.origin], file.origin, stable_id(file.origin), sha256)

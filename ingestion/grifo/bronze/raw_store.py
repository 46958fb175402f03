"""An entity's raw files. Nothing else stores or deletes one."""

import hashlib
import re
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from grifo.core.errors import GrifoError
from grifo.journal.entries import Described, Ended, Expired, Manifest, Replaced
from grifo.journal.log import Journal, journaled_tables
from grifo.journal.records import Parsed, RawFile
from grifo.journal.state import State
from grifo.lake.lakehouse import Lakehouse
from grifo.read.rows import LocalFile

RAW = "Files/raw"


class RawStore(Struct, frozen=True):
    """A file's hash is in its key, so a retry leaves no second copy. It keeps that key when its entity is renamed."""

    bronze: Lakehouse
    journal: Journal

    def key_for(self, origin: str, sha256: str, day: datetime) -> str:
        name = re.sub(r"[^A-Za-z0-9._-]", "_", origin.rpartition("/")[2])[-120:]
        return f"{self._folder}/{day:%Y/%m/%d}/{sha256[:16]}_{name}"

    def store(self, key: str, file: Path) -> None:
        self.bronze.move_in(key, file)

    def store_parsed(self, file: Path, day: datetime) -> Parsed:
        sha256 = file_sha256(file)
        self.store(key := f"{self._folder}/{day:%Y/%m/%d}/{sha256[:16]}.parsed.parquet", file)
        return Parsed(key, sha256)

    def store_kept_rows(self, file: Path) -> str:
        """Returns the key for `Delivery.kept_rows`."""
        self.store(key := f"{self.journal.folder}/kept/{file_sha256(file)[:32]}.parquet", file)
        return key

    def present(self) -> set[str]:
        """The keys of the batches' files that have not expired, and are there."""
        return self._existing(_keys_of(self.journal.state))

    def expire(self, keys: Collection[str], run_id: str) -> int:
        """Returns how many files it deleted. The entry comes first, so that a file is never gone without a reason."""
        if new := sorted(set(keys) - self.journal.state.expired):
            self.journal.append(Expired(run_id=run_id, keys=tuple(new)))
        return self._delete(self.overdue())

    def overdue(self) -> set[str]:
        """Those that have expired and are still there, as after a kill."""
        return self._existing(self.journal.state.expired)

    def delete_unneeded(self) -> None:
        """Files that were replaced or have expired, those that a killed load left, and all those of an ended entity."""
        entries = self.journal.entries(0, self.journal.state.position)
        manifests = [entry for entry in entries if isinstance(entry, Manifest)]
        ever = _manifest_keys(manifests)
        ever |= {file.key for entry in entries if isinstance(entry, Replaced) for file in entry.files.values()}
        own = (self._folder, *(f"{self.journal.folder}/{name}" for name in ("kept", "taken", "compared")))
        self._delete({key for folder in own for key in self.bronze.keys(folder)} | self._existing(ever))

    def _delete(self, keys: set[str]) -> int:
        """It spares what a journal needs. After a rename that can be another entity's."""
        if not keys:
            return 0
        entries = self.journal.entries(0, self.journal.state.position)
        is_shared = any(
            (isinstance(entry, Described) and entry.renamed_by) or (isinstance(entry, Ended) and entry.renamed_to)
            for entry in entries
        )
        tables = set(journaled_tables(self.bronze)) - {(self.journal.schema, self.journal.table)} if is_shared else ()
        states = [self.journal.state, *(Journal(self.bronze, *table).state for table in tables)]
        unneeded = keys.difference(*map(_keys_of, states))
        for key in sorted(unneeded):
            self.bronze.delete(key)
        return len(unneeded)

    def _existing(self, keys: set[str]) -> set[str]:
        folders = {"/".join(key.split("/")[:4]) for key in keys}
        return keys.intersection(key for folder in folders for key in self.bronze.keys(folder))

    @property
    def _folder(self) -> str:
        return f"{RAW}/{self.journal.schema}/{self.journal.table}"


def local_raw(bronze: Lakehouse, file: RawFile, folder: Path, *, verify: bool = True) -> LocalFile:
    place = f"{bronze.location}/{file.stored_key}"
    try:
        path = bronze.local_copy(file.stored_key, folder)
    except FileNotFoundError:
        message = "The raw file is gone, by 'raw_retention' or by hand. Restore it from a backup."
        raise GrifoError(message, code="raw_missing", place=place) from None
    if verify and file_sha256(path) != (file.parsed or file).sha256:
        message = "The raw file no longer has the hash that it was stored with. Restore it from a backup."
        raise GrifoError(message, code="raw_changed", place=place)
    return LocalFile(path, file.origin, is_parsed=bool(file.parsed), reader_version=file.reader_version)


def file_sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _keys_of(state: State) -> set[str]:
    return _manifest_keys(batch.manifest for batch in state.batches.values()) - state.expired


def _manifest_keys(manifests: Iterable[Manifest]) -> set[str]:
    keys = (key for one in manifests for key in (one.kept_rows, *(file.stored_key for file in one.files)))
    return set(filter(None, keys))

"""A lakehouse: objects under Files/ and Delta tables under Tables/."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore, MemoryStore

from grifo.access.storage import (
    WRITE_CONFLICT,
    delete_blob,
    delta_options,
    lake_credential,
    open_store,
    storage_error,
    storage_errors,
)
from grifo.config.credential import Credential
from grifo.config.environment import Environment
from grifo.core.errors import GrifoError, UsageError
from grifo.core.retry import retry
from grifo.core.scratch import process_folder
from grifo.lake import disk
from grifo.lake.tables import METADATA_TABLES

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from obstore.store import ObjectStore


T = TypeVar("T")

_WRITTEN_ONCE = "Files/written-once"
_STORAGE_FAILURE = re.compile(r"Error performing|HTTP error|os error (?!2\))|\[Errno (?!2\])")


class Stored(msgspec.Struct, frozen=True, array_like=True, gc=False):
    size: int
    modified: float


class DamagedTableError(GrifoError):
    def __init__(self, lakehouse: Lakehouse, schema: str, name: str, cause: str, detail: str = "") -> None:
        remedy = "grifo ingest" if f"{schema}.{name}" in METADATA_TABLES else f"grifo replay {schema}.{name}"
        super().__init__(
            f"The table {schema}.{name} is damaged. {cause}. Run `{remedy}` to mend it.",
            code="table_damaged",
            place=f"{lakehouse.location}/{table_key(schema, name)}",
            detail=detail,
        )
        self.cause = cause


class ReadOnlyError(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "This environment has 'read_only: true', so nothing may change its lake. Choose another with --env, or "
            "try a change with `grifo plan` or `grifo ingest --dry-run`.",
            code="read_only",
        )


def _pause_after_conflict(attempt: int, error: GrifoError) -> float | None:
    """The store's client has already tried again after any other failure."""
    return 0.05 * 2.0**attempt if re.search(WRITE_CONFLICT, error.detail) else None


def table_key(schema: str, name: str) -> str:
    return f"Tables/{schema}/{name}"


class Lakehouse:
    """Keys are relative to the lakehouse, such as `Files/raw/…`. With `read_only`, each way to write raises."""

    def __init__(
        self, root: Path, location: str, credential: Credential | None = None, *, read_only: bool = False
    ) -> None:
        self.read_only = read_only
        self.folder = None if "://" in location else (root / location).resolve()
        self.location = str(self.folder or location.rstrip("/"))
        if self.folder and re.search(r"%[0-9A-Fa-f]{2}|\\", self.folder.as_posix()):
            message = "delta-rs misreads a path that has a backslash, or % before two digits. Rename that folder."
            raise UsageError(message, place=self.location)
        self.credential = credential if self.folder else lake_credential(self.location, credential)

    @cached_property
    def store(self) -> ObjectStore:
        if not self.folder:
            return open_store(self.location, self.credential)
        return MemoryStore() if self.read_only and not self.folder.exists() else LocalStore(self.folder, mkdir=True)

    def check_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError

    def storage_options(self) -> dict[str, str] | None:
        """What delta-rs needs to reach the tables. Ask again for each table, since a token expires."""
        return None if self.folder else delta_options(self.location, self.credential)

    def read(self, key: str) -> bytes | None:
        try:
            if self.folder:
                return (self.folder / key).read_bytes()
            with self._errors():
                return bytes(self.store.get(key).bytes())
        except FileNotFoundError:
            return None

    def read_cached(self, key: str, shape: type[T]) -> T | None:
        """An object that Grifo can do without, so a damaged one counts as absent."""
        try:
            return msgspec.json.decode(self.read(key) or b"", type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def write(self, key: str, content: bytes, *, durable: bool = True) -> None:
        """Readers see the old object or the whole new one. A power cut may damage one that is not `durable`."""
        self.check_writable()
        if self.folder:
            disk.write(self.folder / key, content, durable=durable)
        else:
            with self._errors():
                # OneLake refuses an upload in blocks over a file that exists.
                self.store.put(key, content, use_multipart=False)

    def write_once(self, key: str, content: bytes, *, durable: bool = True) -> bool:
        """Put-if-absent: of all who try one key, exactly one is told True."""
        self.check_writable()
        try:
            if self.folder:
                disk.write(self.folder / key, content, durable=durable, if_absent=True)
            else:
                retry(lambda _: self._create(key, content), attempts=5, pause=_pause_after_conflict)
        except (AlreadyExistsError, FileExistsError):
            return False
        return True

    def check_write_once(self) -> None:
        """Some stores accept If-None-Match and ignore it."""
        if self.folder or self.read_only:
            return
        try:
            # A listing comes first, since some stores would create a misspelt bucket for the write.
            self.folders("Files")
            is_ignored = self.write_once(_WRITTEN_ONCE, b"1") and self.write_once(_WRITTEN_ONCE, b"2")
        except GrifoError:
            # Storage that fails is reported by whatever needs it next.
            return
        if is_ignored:
            raise UsageError(
                "This storage let one object be created twice, so runs beside each other could lose or double a "
                "batch. Nothing was changed. Use storage that honours If-None-Match.",
                place=self.location,
            )

    def move_in(self, key: str, file: Path) -> None:
        """Store a file from `scratch`, which uses it up. On a local lakehouse this is a rename."""
        self.check_writable()
        if self.folder:
            disk.move(file, self.folder / key)
        else:
            with self._errors():
                try:
                    self.store.put(key, file)
                except AlreadyExistsError:
                    # OneLake replaces a file only by one plain PUT, for which all of it is read into memory.
                    self.store.put(key, file, use_multipart=False)
            file.unlink()

    def copy(self, key: str, to: str) -> None:
        self.check_writable()
        if self.folder:
            disk.link(self.folder / key, self.folder / to)
        else:
            with tempfile.TemporaryDirectory(dir=process_folder()) as scratch:
                self.move_in(to, self.local_copy(key, Path(scratch)))

    def prune(self, prefix: str) -> None:
        """Takes away the folders that are left on a disk once their files are deleted."""
        self.check_writable()
        if self.folder:
            shutil.rmtree(self.folder / prefix, ignore_errors=True)

    @contextmanager
    def flushing(self, schema: str, name: str) -> Iterator[None]:
        """For each write by delta-rs. It puts the log on the disk, which delta-rs leaves to the system."""
        self.check_writable()
        if not self.folder:
            yield
            return
        with disk.flushing(self.folder / table_key(schema, name) / "_delta_log"):
            yield

    def scratch(self, owner: str) -> Path:
        """Where `owner` may keep working files: on the lakehouse's own disk, if it has one."""
        if self.folder and not self.read_only:
            return self.folder / ".scratch" / owner
        return process_folder() / owner

    def delete(self, key: str) -> None:
        self.check_writable()
        if self.folder:
            (self.folder / key).unlink(missing_ok=True)
        elif self.location.startswith("s3://"):
            with suppress(FileNotFoundError), self._errors():
                self.store.delete(key)
        else:
            delete_blob(f"{self.location}/{key}", self.credential)

    def keys(self, prefix: str) -> list[str]:
        if self.folder:
            return sorted(f"{prefix}/{name}" for name, _ in disk.files(self.folder / prefix))
        return sorted(f"{prefix}/{name}" for name in self.listing(prefix))

    def listing(self, prefix: str) -> dict[str, Stored]:
        """The objects under `prefix`, by their paths from there."""
        if self.folder:
            return {name: Stored(found.st_size, found.st_mtime) for name, found in disk.stats(self.folder / prefix)}
        with self._errors():
            return {
                found["path"].removeprefix(f"{prefix}/"): Stored(found["size"], found["last_modified"].timestamp())
                for found in self.store.list(prefix).collect()
            }

    def folders(self, prefix: str) -> list[str]:
        """The names of the folders directly under `prefix`."""
        with self._errors():
            paths = self.store.list_with_delimiter(prefix)["common_prefixes"]
        return sorted(path.rpartition("/")[2] for path in paths)

    def local_copy(self, key: str, scratch: Path) -> Path:
        """A path on this machine from which the object can be read. Raises FileNotFoundError."""
        if self.folder:
            return (self.folder / key).resolve(strict=True)
        copy = scratch / key
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("wb") as file, self._errors():
            file.writelines(self.store.get(key).stream())
        return copy

    def path_of(self, key: str) -> Path:
        """Only for a lakehouse that has a `folder`."""
        assert self.folder
        return self.folder / key

    def table_uri(self, schema: str, name: str) -> str:
        return f"{self.location}/{table_key(schema, name)}"

    def table(self, schema: str, name: str) -> DeltaTable | None:
        """The table's latest version, or None before it was created."""
        # Imported here because a run with nothing new opens no Bronze table.
        from deltalake import DeltaTable
        from deltalake.exceptions import TableNotFoundError

        if self.folder and not (self.folder / table_key(schema, name)).is_dir():
            return None
        with self.reading(schema, name), suppress(TableNotFoundError):
            return DeltaTable(self.table_uri(schema, name), storage_options=self.storage_options())
        return None

    @contextmanager
    def reading(self, schema: str, name: str) -> Iterator[None]:
        """Separates a damaged Delta log from failing storage. delta-rs tells them apart only in its error text."""
        try:
            yield
        except GrifoError:
            raise
        except Exception as error:
            if _STORAGE_FAILURE.search(str(error)):
                raise error if self.folder else storage_error(error, self.location) from None
            raise DamagedTableError(self, schema, name, "Its Delta log cannot be read", str(error)) from None

    def _create(self, key: str, content: bytes) -> None:
        with self._errors():
            self.store.put(key, content, mode="create")

    def _errors(self) -> AbstractContextManager[None]:
        return nullcontext() if self.folder else storage_errors(self.location)


@dataclass(frozen=True)
class Lake:
    """`bronze` holds row values, and `metadata` never does."""

    bronze: Lakehouse
    metadata: Lakehouse

    @classmethod
    def of(cls, root: Path, environment: Environment) -> Lake:
        return cls(
            Lakehouse(root, environment.bronze, environment.credential, read_only=environment.read_only),
            Lakehouse(root, environment.metadata, environment.credential, read_only=environment.read_only),
        )

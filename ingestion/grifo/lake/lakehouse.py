"""A lakehouse: objects under Files/ and Delta tables under Tables/."""

from __future__ import annotations

import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore

from grifo.access.storage import checked_credential, delta_options, open_store, storage_error, storage_errors
from grifo.config.credential import Credential
from grifo.config.environment import Environment
from grifo.core.scratch import process_folder

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from obstore.store import ObjectStore


class Lakehouse:
    """Keys are relative to the lakehouse, such as `Files/raw/…`."""

    def __init__(self, root: Path, location: str, credential: Credential | None = None) -> None:
        self.folder = None if "://" in location else (root / location).resolve()
        self.location = str(self.folder or location.rstrip("/"))
        self.credential = credential if self.folder else checked_credential(self.location, credential)

    @cached_property
    def store(self) -> ObjectStore:
        return LocalStore(self.folder, mkdir=True) if self.folder else open_store(self.location, self.credential)

    def storage_options(self) -> dict[str, str] | None:
        """What delta-rs needs to reach the tables. Ask again for each table, since a token expires."""
        return None if self.folder else delta_options(self.location, self.credential)

    def read(self, key: str) -> bytes | None:
        try:
            with self._errors():
                return bytes(self.store.get(key).bytes())
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes | Path) -> None:
        """Readers see the old object or the whole new one."""
        with self._errors():
            self.store.put(key, content)

    def move_in(self, key: str, file: Path) -> None:
        """Store a file from `scratch`, which uses it up. On a local lakehouse this is a rename."""
        if self.folder:
            (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, self.folder / key)
        else:
            self.write(key, file)
            file.unlink()

    def scratch(self, owner: str) -> Path:
        """Where `owner` may keep working files: on the lakehouse's own disk, if it has one."""
        if self.folder:
            return self.folder / ".scratch" / owner
        return process_folder() / owner

    def write_once(self, key: str, content: bytes) -> bool:
        """Put-if-absent: of all who try one key, exactly one is told True."""
        try:
            with self._errors():
                self.store.put(key, content, mode="create")
        except AlreadyExistsError:
            return False
        return True

    def delete(self, key: str) -> None:
        try:
            with self._errors():
                self.store.delete(key)
        except FileNotFoundError:
            return

    def keys(self, prefix: str) -> list[str]:
        with self._errors():
            return sorted(found["path"] for found in self.store.list(prefix).collect())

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

    def table_uri(self, schema: str, name: str) -> str:
        return f"{self.location}/Tables/{schema}/{name}"

    def table(self, schema: str, name: str) -> DeltaTable | None:
        """The table's latest version, or None before it was created."""
        # Imported here because a run with nothing new opens no Bronze table.
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError, TableNotFoundError

        if self.folder and not (self.folder / "Tables" / schema / name).is_dir():
            return None
        try:
            return DeltaTable(self.table_uri(schema, name), storage_options=self.storage_options())
        except TableNotFoundError:
            return None
        except (DeltaError, OSError) as error:
            raise error if self.folder else storage_error(error, self.location) from None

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
            Lakehouse(root, environment.bronze, environment.credential),
            Lakehouse(root, environment.metadata, environment.credential),
        )

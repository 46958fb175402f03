"""A lakehouse that reads another, and keeps its own changes in a folder. A load can run on it and leave no trace."""

from __future__ import annotations

import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from grifo.config.environment import Environment
from grifo.core.scratch import process_folder, scratch_file
from grifo.lake.damage import LOG
from grifo.lake.lakehouse import Lake, Lakehouse, Stored, table_key

if TYPE_CHECKING:
    from deltalake import DeltaTable


@contextmanager
def overlaid(root: Path, environment: Environment) -> Iterator[Lake]:
    """The environment's lake, opened read-only, under changes that end with the block."""
    lake = Lake.of(root, structs.replace(environment, read_only=True))
    with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
        yield Lake(Overlay(lake.bronze, Path(folder, "bronze")), Overlay(lake.metadata, Path(folder, "metadata")))


class Overlay(Lakehouse):
    def __init__(self, base: Lakehouse, folder: Path) -> None:
        super().__init__(folder, "changes")
        # Messages name the real place, and a source's pattern must still stay out of it.
        self.location, self.credential = base.location, base.credential
        self._base, self._changes, self._downloads = base, folder / "changes", folder / "downloads"
        self._deleted: set[str] = set()
        self._opened: set[str] = set()
        self._guard = threading.RLock()

    def read(self, key: str) -> bytes | None:
        return self._base.read(key) if self._is_unchanged(key) else super().read(key)

    def write_once(self, key: str, content: bytes, *, durable: bool = True) -> bool:
        return self.read(key) is None and super().write_once(key, content, durable=False)

    def copy(self, key: str, to: str) -> None:
        self.move_in(to, Path(shutil.copy(self.path_of(key), scratch_file(self._downloads))))

    def delete(self, key: str) -> None:
        self._deleted.add(key)
        super().delete(key)

    def keys(self, prefix: str) -> list[str]:
        return sorted(f"{prefix}/{name}" for name in self.listing(prefix))

    def listing(self, prefix: str) -> dict[str, Stored]:
        kept = {
            name: its for name, its in self._base.listing(prefix).items() if f"{prefix}/{name}" not in self._deleted
        }
        return kept | super().listing(prefix)

    def folders(self, prefix: str) -> list[str]:
        return sorted({*self._base.folders(prefix), *super().folders(prefix)})

    def local_copy(self, key: str, scratch: Path) -> Path:
        return self._base.local_copy(key, scratch) if self._is_unchanged(key) else super().local_copy(key, scratch)

    def path_of(self, key: str) -> Path:
        with self._guard:
            is_downloaded = self._is_unchanged(key) and (self._downloads / key).exists()
            return self._downloads / key if is_downloaded else self.local_copy(key, self._downloads)

    def table_uri(self, schema: str, name: str) -> str:
        return str(self._changes / table_key(schema, name))

    def table(self, schema: str, name: str) -> DeltaTable | None:
        """delta-rs gets a copy of the log since its last checkpoint, to which it can commit. Data files stay put."""
        log = f"{table_key(schema, name)}/{LOG}"
        with self._guard:
            if log not in self._opened:
                names = [path for path in self.listing(log.rstrip("/")) if re.match(r"\d{20}\.", path)]
                start = max((path[:20] for path in names if path.endswith(".checkpoint.parquet")), default="")
                for key in (log + path for path in names if path >= start):
                    self.write(key, self.read(key) or b"", durable=False)
                self._opened.add(log)
        return super().table(schema, name)

    def _is_unchanged(self, key: str) -> bool:
        return key not in self._deleted and not (self._changes / key).exists()

"""Finds source files on abfss:// and s3://."""

import fnmatch
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from obstore.exceptions import InvalidPathError
from obstore.store import AzureStore, S3Store

from grifo.access.s3_listing import list_keys
from grifo.access.storage import open_store, storage_errors
from grifo.config.credential import Credential
from grifo.core.errors import GrifoError
from grifo.extract.folder import SourceFile, StillWrittenError

if TYPE_CHECKING:
    from obstore import ObjectMeta

# Data Lake storage shows a file as empty until its writer has flushed it.
EMPTY_SETTLE_SECONDS = 600

_NO_PATH = re.compile(r"(^|/)\.{0,2}(/|$)|[\x00-\x1f\x7f]")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class BucketFile:
    store: AzureStore | S3Store
    meta: "ObjectMeta"
    origin: str

    @property
    def location(self) -> str:
        return self.origin

    @property
    def stamp(self) -> str:
        return f"{self.meta['size']}:{self.meta['e_tag']}"

    def chunks(self) -> Iterator[bytes]:
        if not self.meta["size"] and time.time() - self.meta["last_modified"].timestamp() < EMPTY_SETTLE_SECONDS:
            raise StillWrittenError
        if _NO_PATH.search(self.meta["path"]):
            message = "This key has //, . or .. as a folder, or a control character. Rename it, or narrow 'path'."
            raise GrifoError(message, code="unreadable_file", place=self.origin)
        try:
            with storage_errors(self.origin):
                content = self.store.get(self.meta["path"])
                if content.meta["size"] != self.meta["size"]:
                    raise StillWrittenError
                yield from content.stream()
        except FileNotFoundError:
            raise StillWrittenError from None


def list_bucket(url: str, credential: Credential | None) -> list[SourceFile] | None:
    """None when nothing is at the path, or in the folder where its wildcards start."""
    scheme, _, place = url.partition("://")
    name, _, pattern = place.rstrip("/").partition("/")
    root = f"{scheme}://{name}"
    store = open_store(root, credential)
    folder, *wild = re.split(r"[^/]*[*?[]", pattern, maxsplit=1)
    with storage_errors(url):
        found = _one(store, pattern) or _under(store, folder.rstrip("/"), credential)
    if not found:
        return None
    matches = re.compile(f"{re.escape(pattern)}|{_regex(pattern if wild else f'{pattern}/*'.lstrip('/'))}").fullmatch
    # Some tools mark a folder with an empty object of its name.
    folders = {meta["path"].rpartition("/")[0] for meta in found} | {folder.rstrip("/")}
    files = (meta for meta in found if matches(meta["path"]) and (meta["size"] or meta["path"] not in folders))
    return [BucketFile(store, meta, f"{root}/{meta['path']}") for meta in files]


def _under(store: AzureStore | S3Store, folder: str, credential: Credential | None) -> "list[ObjectMeta]":
    try:
        return list(store.list(folder or None).collect())
    except InvalidPathError:
        if not (credential and isinstance(store, S3Store)):
            raise
    listed = list_keys(store, f"{folder}/".lstrip("/"), credential)
    return [meta for meta in listed if not meta["path"].endswith("/")]


def _one(store: AzureStore | S3Store, key: str) -> "list[ObjectMeta]":
    try:
        return [meta] if key and "*" not in key and (meta := store.head(key))["size"] else []
    except FileNotFoundError:
        return []


def _regex(pattern: str) -> str:
    def translated(piece: str) -> str:
        is_set = len(piece) > 2 and piece.startswith("[")
        return _WILDCARDS.get(piece) or (fnmatch.translate(piece)[:-2] if is_set else re.escape(piece))

    return "".join(map(translated, re.findall(r"\*\*/?|\[[^]]+\]|.", pattern)))

"""Zip files. Each member is a source file of its own, named as if the archive were a folder."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.extract.folder import CHUNK_BYTES, SourceFile, StillWrittenError, is_unfinished, still_written
from grifo.read.limits import MAX_ARCHIVE_MEMBERS, MAX_UNPACKED_BYTES, check_unpacked, past_limit
from grifo.read.part import unreadable

# Python unpacks the other methods a whole block at a time, however large that turns out to be.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 1


@dataclass
class _Archive:
    """It is copied once, and only when its list of members or one of them is needed."""

    file: SourceFile
    copy: Path
    opened: Callable[[Path], zipfile.ZipFile]

    @cached_property
    def members(self) -> dict[str, zipfile.ZipInfo]:
        with self.copy.open("wb") as out:
            out.writelines(self.file.chunks())
        with self._blaming_the_archive():
            return self._checked([member for member in self.opened(self.copy).infolist() if not member.is_dir()])

    def chunks(self, name: str) -> Iterator[bytes]:
        if name not in self.members:
            raise StillWrittenError
        with self._blaming_the_archive(), self.opened(self.copy).open(self.members[name]) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def _checked(self, members: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
        """The stated sizes can be trusted, since a member is never read past its own."""
        origin = self.file.origin
        if len(members) > MAX_ARCHIVE_MEMBERS:
            raise past_limit(f"The zip file has more than {MAX_ARCHIVE_MEMBERS:,} members", "Split it.", origin)
        check_unpacked(
            sum(member.file_size for member in members), self.copy.stat().st_size, MAX_UNPACKED_BYTES, origin
        )
        if any(member.flag_bits & _ENCRYPTED or member.compress_type not in _BOUNDED_METHODS for member in members):
            raise unreadable("The zip file has a password, or a method other than Deflate. Pack it again.", origin)
        by_name = {member.filename.replace("\\", "/").lstrip("/"): member for member in members}
        if len(by_name) < len(members):
            raise unreadable("The zip file has two members of one name. Pack it again with one.", origin)
        return by_name

    @contextmanager
    def _blaming_the_archive(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError) as error:
            message = "The zip file is damaged or cut short. Have it sent again."
            raise unreadable(message, self.file.origin, error) from error


class _Member(Struct, frozen=True):
    archive: _Archive
    name: str
    origin: str
    location: str
    stamp: str

    def chunks(self) -> Iterator[bytes]:
        return self.archive.chunks(self.name)


class UnopenedArchive(Struct, frozen=True):
    """It stays among the files, so that a batch that needs it fails rather than land without it."""

    origin: str
    location: str
    stamp: str
    error: GrifoError

    def chunks(self) -> Iterator[bytes]:
        raise self.error


def list_archives_too(
    path: str, list_files: Callable[[str], list[SourceFile] | None]
) -> tuple[list[SourceFile] | None, str]:
    """The files, and the pattern of their members. In `data/*.zip/*.csv`, `*.zip` may be archives or folders."""
    files = list_files(path)
    if not files and (parts := re.fullmatch(r"(.*?\.zip)/(?:\*\*/)?(.+)", path, re.IGNORECASE)):
        archives = list_files(parts[1])
        return archives and [file for file in archives if _is_archive(file)], parts[2]
    return files, "*"


def _is_archive(file: SourceFile) -> bool:
    return file.origin.lower().endswith(".zip")


def with_members(
    files: Sequence[SourceFile], pattern: str, scratch: Path, stamps: MutableMapping[str, tuple[str, str]]
) -> list[SourceFile]:
    """Each zip file gives way to its members that match. `stamps` remembers them while the archive stays the same."""
    found: list[SourceFile] = []
    # Opening an archive reads its whole list of members, so the last one stays open for its next member.
    opened = lru_cache(maxsize=1)(zipfile.ZipFile)
    for file in files:
        if not _is_archive(file):
            found.append(file)
            continue
        archive, key = _Archive(file, scratch_file(scratch), opened), f"{file.origin}/"
        try:
            if stamps.get(key, ("",))[0] != file.stamp:
                stamps[key] = (file.stamp, json.dumps(list(archive.members)))
        except (GrifoError, StillWrittenError) as error:
            cause = error if isinstance(error, GrifoError) else still_written(file.origin)
            found.append(UnopenedArchive(file.origin, file.location, file.stamp, cause))
            continue
        found += [
            _Member(archive, name, key + name, f"{file.location}/{name}", file.stamp)
            for name in json.loads(stamps[key][1])
            if fnmatchcase(name, pattern) and not is_unfinished(name)
        ]
    return found

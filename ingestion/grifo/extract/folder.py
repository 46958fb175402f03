"""Finds source files on this machine."""

import errno
import glob
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from grifo.core.errors import GrifoError

SETTLE_SECONDS = 1.0
CHUNK_BYTES = 4 << 20

_UNFINISHED = re.compile(r"^(\.|~\$)|\.(tmp|part|partial|filepart|crdownload)$|^(_SUCCESS|Thumbs\.db)$", re.IGNORECASE)


class SourceFile(Protocol):
    @property
    def origin(self) -> str:
        """Its path, with forward slashes."""

    @property
    def location(self) -> str:
        """Its whole path or URL."""

    @property
    def stamp(self) -> str:
        """Changes whenever the content does, and costs no read."""

    def chunks(self) -> Iterator[bytes]:
        """The content. Raises StillWrittenError, perhaps only at the end, if it is changing."""


class StillWrittenError(Exception):
    pass


def still_written(origin: str) -> GrifoError:
    message = "The file is still being written, so it was left for the next run."
    return GrifoError(message, code="not_ready", place=origin)


class FolderFile(Struct, frozen=True):
    location: str
    origin: str
    stamp: str

    @property
    def size(self) -> int:
        return int(self.stamp.partition(":")[0])

    @property
    def path(self) -> Path:
        return Path(self.location)

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                if _is_open_for_writing(file.fileno()):
                    raise StillWrittenError
                while chunk := file.read(CHUNK_BYTES):
                    yield chunk
            # A writer that opens the file anew for each line shows only in the stamp, given a moment.
            age = time.time() - self.path.stat().st_mtime
            time.sleep(SETTLE_SECONDS - age if -SETTLE_SECONDS < age < SETTLE_SECONDS else 0)
            if _stamp(self.path.stat()) != self.stamp:
                raise StillWrittenError
        except FileNotFoundError:
            raise StillWrittenError from None
        except OSError as error:
            message = f"The file cannot be read ({error.strerror}). Check its permissions, and run again."
            raise GrifoError(message, code="unreadable_file", place=self.origin) from None


def list_folder(root: Path, pattern: str) -> list[SourceFile] | None:
    """None when the path, or the folder in which its wildcards start, does not exist."""
    path = Path(pattern.replace("\\", "/")).expanduser()
    if (root / path).is_file():
        found = [str(path)]
    elif (root / path).is_dir():
        found = [str(path / child.name) for child in (root / path).iterdir()]
    elif (root / re.split(r"[^/]*[*?[]", path.as_posix())[0]).is_dir():
        found = glob.glob(str(path), root_dir=root, recursive=True)  # noqa: PTH207
    else:
        return None
    # Making a Path of each name would take longer than asking the disk about it.
    folder = "" if path.is_absolute() else root.as_posix().rstrip("/") + "/"
    names = (relative.replace(os.sep, "/") for relative in found)
    return [
        FolderFile(folder + name, os.fsencode(name).decode(errors="backslashreplace"), _stamp(status))
        for name in names
        if (status := _status(folder + name)) and stat.S_ISREG(status.st_mode)
    ]


def _status(location: str) -> os.stat_result | None:
    """None for a file that has just gone, and for a link that leads nowhere."""
    try:
        return os.stat(location)  # noqa: PTH116
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise


def is_unfinished(origin: str) -> bool:
    return bool(_UNFINISHED.search(origin.rpartition("/")[2]))


def _stamp(status: os.stat_result) -> str:
    # The change time catches a rewrite that kept the size and restored the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _is_open_for_writing(descriptor: int) -> bool:
    """Linux refuses a read lease on a file that any process has open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        # Should a writer arrive during the lease, the default signal would end this process; this one is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        # Network file systems refuse every lease this way, so a file long unchanged is taken all the same.
        return time.time() - os.fstat(descriptor).st_mtime < 600
    except OSError:
        return False
    return False

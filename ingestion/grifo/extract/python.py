"""Calls a project's own function, and saves the rows or takes the files that it gives."""

import inspect
import os
import shutil
import tempfile
import traceback
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from grifo.access.redaction import redact
from grifo.bronze.raw_store import file_sha256
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.extract.delivery import Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.files import take_files
from grifo.extract.folder import CHUNK_BYTES
from grifo.extract.project_code import import_from_project
from grifo.extract.query_result import deliver
from grifo.extract.row_files import RowFiles
from grifo.read.rows import LocalFile


@dataclass(frozen=True)
class _GivenFile:
    """A copy, since the function may delete or overwrite its own once it has yielded it."""

    path: Path
    origin: str
    stamp: str
    location: str = ""

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def extract(extraction: Extraction) -> Iterator[Extracted]:
    given: dict[str, _GivenFile] = {}
    with closing(RowFiles(extraction.scratch)) as rows, closing(_call(extraction)) as items:
        for item in items:
            if isinstance(item, dict | pa.RecordBatch):
                rows.add(item)
            elif isinstance(item, str | os.PathLike):
                file = _copy(extraction, Path(item))
                if given.setdefault(file.origin, file).stamp != file.stamp:
                    raise _misused("The function gave two files one name. Give each its own.", file.origin)
            else:
                kinds = "dicts, lists of them, tables with an Arrow stream, or paths"
                raise _misused(f"The function gave a {type(item).__name__}. It must return or yield {kinds}.")
    if given and rows.count:
        raise _misused("The function gave both rows and files. Let it give one kind, or make two entities.")
    last = next(reversed(extraction.journal.state.batches.values()), None)
    gives_files = given or (not rows.count and last and last.manifest.files[0].is_known_by_name)
    if gives_files and extraction.entity.load.mode in ("append", "snapshot"):
        yield from take_files(extraction, list(given.values()))
    else:
        files = [LocalFile(file.path, file.origin) for file in given.values()] or rows.files
        yield from deliver(extraction, files, is_empty=not (given or rows.count))


def _call(extraction: Extraction) -> Generator[object, None, None]:
    """The function's result, one dict, batch of rows or path at a time."""
    entity, window = extraction.entity, extraction.window
    keywords = extraction.with_secrets(entity.params)
    # Grifo contacts only what its user configured, and dlt would report to its makers.
    os.environ.setdefault("RUNTIME__DLTHUB_TELEMETRY", "false")
    try:
        function = import_from_project(extraction.code_root or extraction.root, entity.function or "")
    except (Exception, SystemExit) as error:
        remedy = "Check 'function', which starts at the project's root, and install what its module imports."
        raise _failed(extraction, error, f"could not be imported ({type(error).__name__}). {remedy}") from None
    try:
        if window and _takes_since(function):
            keywords["since"] = window.low
        # A dlt resource that needs no arguments is iterable as it stands, and one made from data cannot be called.
        yield from _flattened(function if isinstance(function, Iterable) and not keywords else function(**keywords))
    except (Exception, SystemExit) as error:
        told = f"raised {type(error).__name__}. Nothing landed. With --show-pii, explaining the finding shows its text."
        raise _failed(extraction, error, told, transient=True) from None


def _takes_since(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values() if callable(function) else ()
    return any(parameter.name == "since" or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _flattened(result: Any) -> Iterator[object]:
    if isinstance(result, Mapping):
        yield result if isinstance(result, dict) else dict(result)
    elif hasattr(type(result), "__arrow_c_stream__"):
        reader = pa.RecordBatchReader.from_stream(result)
        # An empty table still tells the columns.
        yield pa.record_batch([pa.nulls(0, field.type) for field in reader.schema], schema=reader.schema)
        yield from reader
    elif isinstance(result, Iterable) and not isinstance(result, str | bytes):
        for item in result:
            if type(item) is dict:
                yield item
            else:
                yield from _flattened(item)
    elif result is not None:
        yield result


def _copy(extraction: Extraction, path: Path) -> _GivenFile:
    origin = _origin(extraction.root, path := extraction.root / path)
    if not path.is_file():
        raise _misused("The function gave a text or a path that is not a file. It must give rows, or file paths.")
    copy = Path(shutil.copyfile(path, Path(tempfile.mkdtemp(dir=extraction.scratch), stable_id(origin))))
    return _GivenFile(copy, origin, file_sha256(copy))


def _origin(root: Path, path: Path) -> str:
    """A file is known by its path, less the name of a temporary folder, which is another on each run."""
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    if path.is_relative_to(tempfile.gettempdir()):
        return "/".join(path.relative_to(tempfile.gettempdir()).parts[1:]) or path.name
    return path.as_posix()


def _misused(message: str, place: str = "") -> GrifoError:
    return GrifoError(message, code="function_failed", place=place)


def _failed(extraction: Extraction, error: BaseException, told: str, *, transient: bool = False) -> GrifoError:
    """The place is the last line of the function's own module that the error passed."""
    function = extraction.entity.function or ""
    root = extraction.code_root or extraction.root
    module = root.joinpath(*function.partition(":")[0].split("."))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(module))]
    place = f"{_origin(root, Path(frames[-1].filename))}, line {frames[-1].lineno}" if frames else ""
    detail = redact("".join(traceback.format_exception(error)))
    message = f"The function {function} {told}"
    return GrifoError(message, code="function_failed", place=place, detail=detail, transient=transient)

"""Turns whatever stopped a load into an error that is safe to record."""

import traceback

from grifo.access.redaction import redact
from grifo.access.storage import storage_error
from grifo.core.errors import GrifoError
from grifo.journal.records import Finding


def as_grifo_error(error: BaseException) -> GrifoError:
    """An engine's own text can quote a row, so it becomes the detail, which only the journal keeps."""
    if isinstance(error, GrifoError):
        return error
    kind, detail = type(error).__name__, redact("".join(traceback.format_exception(error)))
    if any(sign in str(error) for sign in ("No space left", "Disk quota", "File too large")):
        message = "The disk is full. Free some space and run again; nothing was lost."
        return GrifoError(message, code="disk_full", detail=detail)
    if "Error performing" in str(error):  # How delta-rs words a failed request to cloud storage.
        return storage_error(error)
    if kind in ("OutOfMemoryException", "MemoryError"):
        message = "The batch needs more memory than it may use. Raise GRIFO_MEMORY_LIMIT, such as to 2GB."
        return GrifoError(message, code="out_of_memory", detail=detail)
    if isinstance(error, PermissionError) or "Permission denied" in str(error):
        message = "Permission was denied. Let this user write to the lakehouses, and run again."
        return GrifoError(message, code="permission_denied", detail=detail)
    if isinstance(error, OSError) or kind in ("IOException", "GenericError", "DeltaError"):
        message = "Storage could not be read or written. Check the lakehouse locations in grifo.yml, and run again."
        return GrifoError(message, code="storage", detail=detail, transient=True)
    message = f"An unexpected {kind} stopped the work. Its text can quote a row, so it is kept apart: see the runbook."
    return GrifoError(message, code="unexpected", detail=detail)


def failure_finding(error: GrifoError) -> Finding:
    return Finding("load_failed", error.code, error.message, "fail", place=error.place, detail=error.detail)

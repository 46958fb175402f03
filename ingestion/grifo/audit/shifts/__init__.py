"""Compares a batch with its entity's accepted history, and reports what changed without breaking anything."""

from grifo.audit.shifts.compare import find_shifts
from grifo.audit.shifts.limits import HISTORY_LENGTH
from grifo.audit.shifts.volume import expected_rows

__all__ = ["HISTORY_LENGTH", "expected_rows", "find_shifts"]

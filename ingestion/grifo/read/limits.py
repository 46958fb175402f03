"""The sizes past which a file is refused. docs/files.md states them."""

from grifo.core.errors import GrifoError

# Fabric's SQL endpoint shows 1,024 columns, and Bronze adds its lineage.
MAX_COLUMNS = 1_000
MAX_RECORD_BYTES = 16 * 2**20
MAX_JSON_DEPTH = 100
MAX_JSON_DOCUMENT_BYTES = 2**30
MAX_UNPACKED_BYTES = 64 * 2**30
MAX_ARCHIVE_MEMBERS = 10_000
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 30_000_000
# Real data packs up to about 100 times; only a file made of padding goes far past that.
MAX_PACKING_RATIO = 500
ANY_RATIO_BELOW_BYTES = 128 * 2**20


def past_limit(what: str, remedy: str, origin: str) -> GrifoError:
    return GrifoError(f"{what}, which is the limit. {remedy}", code="limit_exceeded", place=origin)


def check_columns(count: int, origin: str) -> None:
    if count > MAX_COLUMNS:
        raise past_limit(f"The data has more than {MAX_COLUMNS:,} columns", "Split it, or export fewer.", origin)


def record_too_long(origin: str) -> GrifoError:
    remedy = "Look for a quote that is never closed, or keep such values in files of their own."
    return past_limit(f"A record is longer than {MAX_RECORD_BYTES >> 20} MB", remedy, origin)


def check_unpacked(size: int, packed_size: int, ceiling: int, origin: str) -> None:
    if size > ceiling:
        raise past_limit(f"The file unpacks to more than {ceiling >> 30} GB", "Split it.", origin)
    if size > max(ANY_RATIO_BELOW_BYTES, packed_size * MAX_PACKING_RATIO):
        what = f"The file unpacks to more than {MAX_PACKING_RATIO} times its size"
        raise past_limit(what, "If it is sound, deliver it as plain CSV or JSON.", origin)

"""Grifo's column types, and their names in DuckDB and Delta."""

import re

# `binary` cannot be declared: it only keeps what a typed source delivers.
_ENGINE_TYPES = {
    "string": ("varchar", "string"),
    "integer": ("bigint", "long"),
    "float": ("double", "double"),
    "boolean": ("boolean", "boolean"),
    "date": ("date", "date"),
    "timestamp": ("timestamptz", "timestamp"),
    "json": ("varchar", "string"),
    "binary": ("blob", "binary"),
}
DECLARABLE_TYPES = (*(name for name in _ENGINE_TYPES if name != "binary"), "decimal(p,s)")
MAX_DECIMAL_DIGITS = 38


def decimal_size(data_type: str) -> tuple[int, int] | None:
    """Precision and scale, or None for any other type."""
    size = re.fullmatch(r"decimal\((\d+),(\d+)\)", data_type)
    return (int(size[1]), int(size[2])) if size else None


def is_number(data_type: str) -> bool:
    return data_type in ("integer", "float") or decimal_size(data_type) is not None


def is_time(data_type: str) -> bool:
    return data_type in ("date", "timestamp")


def duckdb_type(data_type: str) -> str:
    return data_type if decimal_size(data_type) else _ENGINE_TYPES[data_type][0]


def delta_type(data_type: str) -> str:
    return data_type if decimal_size(data_type) else _ENGINE_TYPES[data_type][1]


def common_type(data_types: set[str]) -> str:
    """The narrowest type that holds every value of all of them exactly."""
    if len(data_types) == 1:
        return next(iter(data_types))
    sizes = [(19, 0) if name == "integer" else decimal_size(name) for name in data_types]
    if sizes and None not in sizes:
        scale = max(size[1] for size in sizes if size)
        precision = scale + max(size[0] - size[1] for size in sizes if size)
        if precision <= MAX_DECIMAL_DIGITS:
            return f"decimal({precision},{scale})"
    return "string"

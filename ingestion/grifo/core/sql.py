"""Puts users' text into DuckDB SQL as text."""

import glob
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A string literal, which DuckDB casts to whatever it is compared with."""
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


def subquery(select: str) -> str:
    # The line end closes a comment on the query's last line.
    return f"({select}\n) source"


def parquet(*files: Path | str) -> str:
    """A scan of exactly these files, whatever wildcards or `key=value` folders their paths hold."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"

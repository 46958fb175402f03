"""Puts users' text into DuckDB SQL as text."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A string literal, which DuckDB casts to whatever it is compared with."""
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"

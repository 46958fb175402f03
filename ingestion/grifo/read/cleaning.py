"""A column's `clean` as DuckDB SQL, for Python that must see a value as Silver does."""

from grifo.config.entity import Column
from grifo.core.sql import literal


def cleaned(column: Column, value: str) -> str:
    """For a stored value. One with `land` was cleaned before it was hashed."""
    return value if column.land else cleaned_at_source(column, value)


def cleaned_at_source(column: Column, value: str) -> str:
    if not (clean := column.clean):
        return value
    value = f"trim({value}::varchar)" if clean.trim else f"{value}::varchar"
    value = f"{clean.case}({value})" if clean.case else value
    pairs = ", ".join(f"{literal(old)}: {literal(new)}" for old, new in clean.map.items())
    return f"coalesce(map {{{pairs}}}[{value}], {value})" if pairs else value

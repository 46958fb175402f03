"""Puts users' text into a dbt file as text."""

import re

MEANS_SOMETHING_TO_JINJA = re.compile(r"[{}]")


def jinja_literal(value: str | tuple[str, ...]) -> str:
    """Braces in text are escaped as well, because dbt and sqlfluff look for tags inside strings."""
    if isinstance(value, str):
        return MEANS_SOMETHING_TO_JINJA.sub(lambda brace: f"\\x{ord(brace[0]):02x}", repr(value))
    return f"[{', '.join(map(jinja_literal, value))}]"

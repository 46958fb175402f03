"""The SQL of the package's own models, rendered without dbt, so that a command and Gold go by one text.

It offers as much of dbt as Gold's models use on DuckDB, and renders each as a first build would.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment, Template

from grifo.transform.package import shipped

_JINJA = Environment(extensions=["jinja2.ext.do"])
_DBT = SimpleNamespace(
    dateadd=lambda unit, amount, moment: f"({moment} + ({amount}) * interval 1 {unit})",
    datediff=lambda since, until, unit: f"date_diff('{unit}', {since}, {until})",
    position=lambda part, text: f"position({part} in {text})",
    type_timestamp=lambda: "timestamp",
)


class _Returned(Exception):
    """Carries the value of dbt's `return` out of a macro."""


class PackageSql:
    """`own_macros` stand in for the package's macros of the same names."""

    def __init__(self, ref: Callable[[str], str], source: Callable[[str, str], str], **own_macros: object) -> None:
        self.__dict__.update(own_macros)
        adapter = SimpleNamespace(dispatch=lambda name, _: getattr(self, f"default__{name}"))
        self._context = {
            "grifo": self,
            "dbt": _DBT,
            "adapter": adapter,
            "ref": ref,
            "source": source,
            "model": {},
            "target": {},
            "config": lambda **_: "",
            "is_incremental": lambda: False,
            "return": _return,
        }

    def render(self, text: str) -> str:
        return _compiled(text).render(self._context)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        macro = getattr(_compiled(_macro_texts()[name]).make_module(self._context), name)

        def call(*arguments: object, **named: object) -> Any:
            try:
                return macro(*arguments, **named)
            except _Returned as returned:
                return returned.args[0]

        setattr(self, name, call)
        return call


@cache
def node_files() -> dict[str, Path]:
    """The file of each model and seed, by its name."""
    files = (*shipped("models/staging").rglob("*.sql"), *shipped("models/gold").glob("*.sql"))
    return {file.stem: file for file in (*files, *shipped("seeds").glob("*.csv"))}


@cache
def _macro_texts() -> dict[str, str]:
    code = "".join(file.read_text(encoding="utf-8") for file in shipped("macros").rglob("*.sql"))
    return {found[1]: found[0] for found in re.finditer(r"{%-? macro (\w+).*?endmacro -?%}", code, re.DOTALL)}


@cache
def _compiled(text: str) -> Template:
    return _JINJA.from_string(text)


def _return(value: object) -> None:
    raise _Returned(value)

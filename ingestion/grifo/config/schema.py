"""Derives the Yamale schema of a YAML file from its Structs, so that each key is declared once.

A field's type picks its validator in scalars.py, and a field with no default is required. `Annotated` names another.
"""

from collections.abc import Iterable
from datetime import date, time, timedelta
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import yamale
from msgspec import Struct, structs

from grifo.config.scalars import VALIDATORS
from grifo.core.names import snake_case

NOT_A_KEY = "not a key"
# For a key that the YAML must have, although code may leave it out.
REQUIRED = "required"

Secret = Annotated[str, "secret()"]
Address = Annotated[str, "address()"]
DateFormat = Annotated[str, "date_format()"]
Timezone = Annotated[str, "timezone()"]
TextOrEmpty = Annotated[str, "text(empty=True)"]
Positive = Annotated[int, "count(least=1)"]

_BY_TYPE: dict[object, str] = {Any: "data", str: "text", bool: "flag", int: "count", float: "ratio"}
_BY_TYPE |= {timedelta: "duration", date: "day", time: "time_of_day"}


def choice(names: Iterable[str]) -> str:
    return f"choice({', '.join(map(repr, names))})"


@cache
def schemas(*files: type[Struct]) -> dict[str, Any]:
    """The Yamale schema of each block of these files, by its name."""
    blocks: dict[str, dict[str, str]] = {}
    for file in files:
        _add_block(file, block_name(file), blocks)
    root = yamale.schema.Schema({}, validators=VALIDATORS)
    root.add_include(blocks)
    return dict(root.includes)


def is_key(model: type[Struct], name: str) -> bool:
    """False for a field that Grifo fills in."""
    return name in schemas(model)[block_name(model)].dict


def block_name(model: type[Struct]) -> str:
    return getattr(model, "block_name", snake_case(model.__name__))


def _add_block(model: type[Struct], name: str, blocks: dict[str, dict[str, str]]) -> None:
    hints, keys = get_type_hints(model, include_extras=True), blocks.setdefault(name, {})
    for field in structs.fields(model):
        if (validator := _validator(hint := hints[field.name], field.encode_name, blocks)) != NOT_A_KEY:
            optional = f"{validator[:-1]}, required=False)".replace("(, ", "(")
            keys[field.encode_name] = validator if field.required or REQUIRED in get_args(hint) else optional


def _validator(hint: Any, key: str | None, blocks: dict[str, dict[str, str]]) -> str:
    """A block is named after its key or, in a list, after its Struct."""
    origin, arguments = get_origin(hint), [argument for argument in get_args(hint) if argument is not NoneType]
    if origin is Annotated:
        return str(arguments[1])
    if origin is Literal:
        return choice(arguments)
    if origin in (Union, UnionType) and arguments[0] is str and len(arguments) == 2:
        return f"name_or_block(text(), {_validator(arguments[1], key, blocks)})"
    if origin in (Union, UnionType):
        return _validator(arguments[0], key, blocks)
    if origin is tuple:
        return f"list({_validator(arguments[0], None, blocks)})"
    if origin is dict:
        return f"map({_validator(arguments[1], None, blocks)})"
    if hint in _BY_TYPE:
        return f"{_BY_TYPE[hint]}()"
    _add_block(hint, name := key or block_name(hint), blocks)
    return f"include('{name}')"

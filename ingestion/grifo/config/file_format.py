"""The `format` block of an entity."""

from typing import Annotated

from msgspec import Struct

from grifo.config.schema import TextOrEmpty, choice


class FileFormat(Struct, frozen=True, omit_defaults=True):
    type: Annotated[str, choice(("csv", "json", "jsonl", "parquet", "xlsx"))] | None = None
    delimiter: Annotated[str, "delimiter()"] | None = None
    encoding: Annotated[str, "encoding()"] | None = None
    decimal: Annotated[str, choice((".", ","))] | None = None
    null_values: tuple[TextOrEmpty, ...] = ()
    tolerance: float = 0.0
    header: bool = True
    skip_rows: int | None = None
    sheet: str | None = None

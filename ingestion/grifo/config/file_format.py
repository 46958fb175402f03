"""The `format` block of an entity. Its keys are checked by schemas/file_format.yml."""

from msgspec import Struct


class FileFormat(Struct, frozen=True, omit_defaults=True):
    type: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    null_values: tuple[str, ...] = ()
    tolerance: float = 0.0
    header: bool = True
    skip_rows: int | None = None
    sheet: str | None = None

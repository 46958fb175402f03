"""The `format` block of an entity, and the table of file formats."""

from typing import Annotated, NamedTuple

from msgspec import Struct

from grifo.config.schema import TextOrEmpty, choice


class Format(NamedTuple):
    """`module` has `read(reading, file) -> Part`, and is given all of a batch's files at once if it `takes_many`."""

    module: str
    endings: tuple[str, ...]
    takes_many: bool = False


FORMATS = {
    "csv": Format("grifo.read.delimited", (".csv", ".tsv", ".tab", ".psv", ".txt")),
    "json": Format("grifo.read.json_records", (".json",), takes_many=True),
    "jsonl": Format("grifo.read.json_records", (".jsonl", ".ndjson"), takes_many=True),
    "parquet": Format("grifo.read.parquet", (".parquet", ".pq")),
    "xlsx": Format("grifo.read.workbook", (".xlsx", ".xlsm")),
    "messages": Format("grifo.read.messages", (".messages",)),
}


class FileFormat(Struct, frozen=True, omit_defaults=True):
    type: Annotated[str, choice(tuple(FORMATS))] | None = None
    delimiter: Annotated[str, "delimiter()"] | None = None
    encoding: Annotated[str, "encoding()"] | None = None
    decimal: Annotated[str, choice((".", ","))] | None = None
    null_values: tuple[TextOrEmpty, ...] = ()
    tolerance: float = 0.0
    header: bool = True
    skip_rows: int | None = None
    sheet: str | None = None
    merged_cells: Annotated[str, choice(("fill", "first"))] | None = None
    extra_rows: Annotated[str, choice(("set_aside", "keep"))] | None = None

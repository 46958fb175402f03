"""Reads files straight through the reader, without a lakehouse."""

import io
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import msgspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from grifo.config.entity import Entity
from grifo.core.engine import connect, fetch_rows
from grifo.core.errors import GrifoError
from grifo.read.batch import explain_failure, read_batch
from grifo.read.rows import LocalFile, Rejects


@dataclass
class Reading:
    records: list
    columns: dict
    rejects: Rejects
    notes: tuple

    @property
    def rows(self):
        return [tuple(record[name] for name in self.columns) for record in self.records]

    @property
    def values(self):
        return [row[0] for row in self.rows]

    @property
    def rescued(self):
        return [json.loads(record["_rescued"]) for record in self.records if record["_rescued"]]


def read(files, known=None, **declaration):
    """`files` is the content of one CSV file, or contents by name. `known` is an earlier Reading's `columns`."""
    entity = msgspec.convert({"name": "Orders", "source": {"name": "Sales_Shop"}, **declaration}, Entity)
    with tempfile.TemporaryDirectory() as folder, connect() as connection:
        local = []
        for name, content in (files if isinstance(files, dict) else {"orders.csv": files}).items():
            path = Path(folder, "raw", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            local.append(LocalFile(path, name))
        rows = read_batch(connection, entity, local, known or {}, Path(folder, "scratch"))
        try:
            records = fetch_rows(connection, rows.sql)
        except duckdb.Error as error:
            raise explain_failure(error, entity, local) or error from None
        columns = {column.name: column for column in rows.columns}
        return Reading(records, columns, rows.rejects(len(records)), rows.notes)


def typed(data_type, *texts, delimiter="|", formats=(), **declaration):
    """Reads the texts as the declared column `v` of a CSV file."""
    lines = "".join(f'"{text}"{delimiter}x\n' for text in texts)
    column = {"name": "v", "type": data_type, "formats": formats}
    return read(f"v{delimiter}other\n{lines}", columns=[column], **declaration)


def refusal(files, **declaration):
    with pytest.raises(GrifoError) as raised:
        read(files, **declaration)
    return raised.value


def workbook(**sheets):
    """An xlsx file, by name, with these rows on each sheet. A cell that is a tuple has a value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([_cell(sheet, cell) for cell in row] if isinstance(row, list) else row)
    content = io.BytesIO()
    book.save(content)
    return {"orders.xlsx": content.getvalue()}


def _cell(sheet, content):
    if not isinstance(content, tuple):
        return content
    cell = openpyxl.cell.Cell(sheet, value=content[0])
    cell.number_format = content[1]
    return cell


def parquet(table=None, name="orders.parquet", **columns):
    content = io.BytesIO()
    pq.write_table(table or pa.table(columns), content)
    return {name: content.getvalue()}

"""Looks for a planted text in everything under a folder."""

import pyarrow.parquet as pq


def places_holding(folder, text):
    """Parquet is unpacked first, since compression would hide the text."""

    def content(file):
        return str(pq.read_table(file).to_pydict()).encode() if file.suffix == ".parquet" else file.read_bytes()

    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in bytes(file) + content(file)]

"""Looks for a planted text in everything under a folder."""

import gzip
import zipfile
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq


def places_holding(folder, text, *, any_case=False):
    """Files are unpacked first, since compression would hide the text."""
    files = (file for file in folder.rglob("*") if file.is_file())
    folded = bytes.lower if any_case else bytes
    return [file for file in files if folded(text.encode()) in folded(bytes(file) + contents_of(file))]


def contents_of(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        return content + _rows(content)
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(content) if file.suffix == ".gz" else content


@lru_cache(maxsize=2048)
def _rows(parquet):
    return str(pq.ParquetFile(pa.BufferReader(parquet)).read(use_threads=False).to_pydict()).encode()

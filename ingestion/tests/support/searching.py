"""Looks for a planted text in everything under a folder."""

import gzip
import zipfile

import pyarrow.parquet as pq


def places_holding(folder, text, *, any_case=False):
    """Files are unpacked first, since compression would hide the text."""
    files = (file for file in folder.rglob("*") if file.is_file())
    folded = bytes.lower if any_case else bytes
    return [file for file in files if folded(text.encode()) in folded(bytes(file) + _content(file))]


def _content(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        return content + str(pq.read_table(file, partitioning=None).to_pydict()).encode()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(content) if file.suffix == ".gz" else content

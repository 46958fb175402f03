"""Arrow streamed into write_deltalake, with no raw copy, check or log. Arguments as for with_dlt.py."""

import sys
from pathlib import Path

from deltalake import write_deltalake

kind, source = sys.argv[1:]
if kind == "postgres":
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(source) as connection, connection.cursor() as cursor:
        cursor.execute("select * from orders")
        write_deltalake("lake/bronze/Tables/shop/orders", cursor.fetch_record_batch())
elif kind == "jsonl":
    import duckdb

    write_deltalake("lake/bronze/Tables/shop/orders", duckdb.read_json(source).to_arrow_reader())
else:
    import duckdb

    connection = duckdb.connect()
    tables = {"orders": source} if kind == "csv" else {path.name: f"{path}/*.csv" for path in Path(source).iterdir()}
    for name, files in tables.items():
        write_deltalake(f"lake/bronze/Tables/shop/{name}", connection.read_csv(files).to_arrow_reader())

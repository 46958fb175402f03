"""dlt to Delta. All but dicts take its Arrow path, which skips its row normalizer. Arguments: a kind and a source."""

import sys
from itertools import islice, zip_longest
from pathlib import Path

import dlt

kind, source = sys.argv[1:]
if kind == "csv":
    import duckdb

    @dlt.resource
    def orders():
        yield from duckdb.connect().read_csv(source).to_arrow_reader(500_000)

    resources = orders
elif kind in ("postgres", "sqlite", "odbc"):
    from dlt.sources.sql_database import sql_table

    resources = sql_table(source, "orders", backend="pyarrow" if kind == "odbc" else "connectorx")
elif kind == "dicts":
    import order_dicts

    # dlt takes lists of dicts far quicker than single ones.
    records = order_dicts.orders(source)
    resources = dlt.resource(iter(lambda: list(islice(records, 10_000)), []), name="orders")
elif kind == "xlsx":
    import openpyxl
    import pyarrow as pa

    # dlt has no reader for Excel. Its guide uses pandas, which reads with openpyxl.
    names, *rows = openpyxl.load_workbook(source, read_only=True).active.values
    resources = dlt.resource([pa.table(list(zip_longest(*rows)), names=list(names))], name="orders")
elif kind == "fastexcel":
    import fastexcel

    resources = dlt.resource([fastexcel.read_excel(source).load_sheet(0).to_arrow()], name="orders")
else:
    from dlt.sources.filesystem import filesystem, read_csv_duckdb

    resources = []
    for folder in sorted(Path(source).iterdir()):
        files = filesystem(str(folder), file_glob="*.csv", incremental=dlt.sources.incremental("modification_date"))
        resources.append(
            (files.with_name(f"{folder.name}_files") | read_csv_duckdb(use_pyarrow=True)).with_name(folder.name)
        )

lake = dlt.destinations.filesystem(Path("lake/bronze/Tables").absolute().as_uri())
dlt.pipeline("bench", "pipelines", destination=lake, dataset_name="shop").run(resources, table_format="delta")

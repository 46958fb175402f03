"""dlt to Delta on its Arrow path, which skips its row normalizer. Arguments: csv FILE, postgres URL or folders PATH."""

import sys
from pathlib import Path

import dlt

kind, source = sys.argv[1:]
if kind == "csv":
    import duckdb

    @dlt.resource
    def orders():
        yield from duckdb.connect().read_csv(source).to_arrow_reader(500_000)

    resources = orders
elif kind == "postgres":
    from dlt.sources.sql_database import sql_table

    resources = sql_table(source, "orders", backend="connectorx")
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

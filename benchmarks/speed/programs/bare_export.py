"""DuckDB's own copy of Bronze's files to standard output. Arguments: csv or json, and the columns."""

import sys

import duckdb

kind, columns = sys.argv[1:]
options = "format json, array true" if kind == "json" else "format csv"
rows = f"select {columns} from 'lake/bronze/Tables/*/orders/*.parquet'"
duckdb.execute(f"set TimeZone = 'UTC'; copy ({rows}) to '/dev/stdout' ({options})")

"""Soda's 19 checks on the files that dlt wrote, read in place by DuckDB."""

import sys
from pathlib import Path

import duckdb
from soda_core.contracts import verify_contract_locally
from soda_duckdb import DuckDBDataSource

connection = duckdb.connect(config={"autoinstall_known_extensions": "false"})
connection.execute("create view orders as from read_parquet('lake/bronze/Tables/shop/orders/*.parquet')")
result = verify_contract_locally(
    data_sources=[DuckDBDataSource.from_existing_cursor(connection, "bench")],
    contract_file_path=str(Path(__file__).with_name("soda_contract.yml")),
)
sys.exit(0 if result.number_of_checks_passed == 19 else f"Soda passed {result.number_of_checks_passed} checks of 19.")

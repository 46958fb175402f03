"""The warehouse that dbt builds in: DuckDB or Fabric."""

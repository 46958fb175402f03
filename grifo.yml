# Where each environment keeps its data. Choose one with --env or GRIFO_ENV; plain dbt reads GRIFO_ENV too.
default_environment: dev

environments:
  dev:
    bronze: lake/bronze # raw files, the journal and Bronze: holds row values
    metadata: lake/metadata # the control and catalog tables: holds none
    warehouse: warehouse.duckdb # Silver, marts and Gold

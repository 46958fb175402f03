grifo:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      # Leave this name as it is. The plugin opens the lake and the warehouse file that grifo.yml gives for GRIFO_ENV.
      path: warehouse.duckdb
      threads: 4
      plugins:
        - module: grifo.transform.lake_plugin

    # The lakehouses are named in GRIFO_FABRIC_BRONZE_LAKEHOUSE and GRIFO_FABRIC_METADATA_LAKEHOUSE.
    # GRIFO_FABRIC_GOLD_WAREHOUSE gives Gold a Warehouse of its own.
    fabric:
      type: fabric
      host: "{{ env_var('GRIFO_FABRIC_HOST') }}"
      database: "{{ env_var('GRIFO_FABRIC_WAREHOUSE') }}"
      schema: dbo
      threads: 4
      authentication: "{{ env_var('GRIFO_FABRIC_AUTHENTICATION', 'CLI') }}"
      tenant_id: "{{ env_var('GRIFO_FABRIC_TENANT_ID', '') }}"
      client_id: "{{ env_var('GRIFO_FABRIC_CLIENT_ID', '') }}"
      client_secret: "{{ env_var('DBT_ENV_SECRET_GRIFO_FABRIC_CLIENT_SECRET', '') }}"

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

    # `grifo run` sets these variables, and `grifo doctor` prints them for running dbt by hand.
    # The lakehouses are named in GRIFO_FABRIC_BRONZE_LAKEHOUSE and GRIFO_FABRIC_METADATA_LAKEHOUSE.
    # GRIFO_FABRIC_GOLD_WAREHOUSE gives Gold a Warehouse of its own.
    fabric:
      type: fabric
      host: "{{ env_var('GRIFO_FABRIC_HOST') }}"
      database: "{{ env_var('GRIFO_FABRIC_WAREHOUSE') }}"
      schema: dbo
      threads: 4
      # Signs in with the environment's `credential` in grifo.yml.
      authentication: token_credential
      credential_class: grifo.fabric.dbt_credential.EnvironmentCredential

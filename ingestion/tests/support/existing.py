"""A dbt project as a team has it before Grifo, with much that could clash."""

import textwrap

from support.workspace import Workspace

PROFILE = """\
    # Ask the platform team before changing prod.
    jaffle:
      target: dev
      outputs:
        dev: &local
          type: duckdb
          path: dev.duckdb  # one for each developer
          schema: "dbt_{{ env_var('DEVELOPER', 'ana') }}"
          threads: 2
          settings: {TimeZone: America/Mexico_City}
        prod:
          <<: *local
          path: marts.duckdb
          schema: analytics
"""
FILES = {
    "dbt_project.yml": """\
        # The shop's analytics.
        name: jaffle
        version: "1.0.0"
        profile: jaffle
        model-paths: [transform]
        packages-install-path: libraries
        clean-targets: [target, libraries]  # both are made again
        flags: {send_anonymous_usage_stats: false}

        vars:
          currency: EUR  # for reports

        models:
          jaffle:
            +materialized: table
            gold:
              +schema: gold
    """,
    "packages.yml": """\
        packages:
          # Shared with finance.
          - local: ../company
    """,
    "../company/dbt_project.yml": "{name: company, version: '1.0.0'}\n",
    "../company/macros/cents.sql": "{% macro cents(amount) %}{{ amount }} * 100{% endmacro %}\n",
    "macros/naming.sql": """\
        {% macro generate_schema_name(custom_schema_name, node) -%}
            {{ custom_schema_name if custom_schema_name and target.name == 'prod' else target.schema }}
        {%- endmacro %}
    """,
    "transform/gold/dim_dates.sql": "select cast(timestamptz '2026-01-05 03:00:00Z' as date) as local_day\n",
    "transform/gold/customers.sql": """\
        select 'ana@example.com' as email, {{ company.cents(3) }} as cents, local_day from {{ ref('dim_dates') }}
    """,
    "transform/customer_count.sql": "{{ config(materialized='view') }} select count(*) n from {{ ref('customers') }}",
    "transform/scores.py": """\
        def model(dbt, session):
            return dbt.ref("customers").project("cents + 1 as score").to_arrow_table()
    """,
    "inbox/orders_1.csv": "order_id,amount\n1,10.50\n2,4.25\n",
}


def existing_project(folder):
    """Its profile is in the home folder, which is `folder / "home"`."""
    project = Workspace(folder / "jaffle")
    (project.root / "entities").rmdir()
    for name, text in (FILES | {"../home/.dbt/profiles.yml": PROFILE}).items():
        project.write(name, textwrap.dedent(text))
    (project.root / "libraries").mkdir()
    (project.root / "libraries/company").symlink_to(folder / "company")
    return project

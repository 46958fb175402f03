"""The dbt side: the package, the generated Silver models, and running dbt."""

"""Storage: lakehouses, Delta tables, the control tables and locks."""

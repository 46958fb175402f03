seeds:
  - name: iso_countries
    description: One row per ISO 3166-1 country, as listed by Debian's iso-codes through pycountry.
    config:
      column_types: {alpha_2: varchar(2), alpha_3: varchar(3), country_name: varchar(128)}

  - name: runbook_pages
    description: One row per page of Grifo's docs/runbooks.
    config:
      column_types: {runbook_ref: varchar(32), runbook_title: varchar(128), runbook_area: varchar(32)}

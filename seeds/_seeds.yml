seeds:
  - name: iso_countries
    description: One row per ISO 3166-1 country, as listed by Debian's iso-codes through pycountry.
    config:
      column_types: {alpha_2: varchar(2), alpha_3: varchar(3), country_name: varchar(128)}

  - name: runbook_pages
    description: One row per page of Grifo's docs/runbooks.
    config:
      column_types: {runbook_ref: varchar(32), runbook_title: varchar(128), runbook_area: varchar(32)}

  - name: grifo_titles
    description: >-
      The title of each kind of item and type of finding. One with a check_name replaces that of its type.
    config:
      column_types:
        {topic: varchar(32), check_name: varchar(32), title: varchar(128), priority: integer, clears_when: varchar(128)}

  - name: grifo_remedies
    description: The commands that Grifo offers for each kind of item and finding. A blank field fits everything.
    config:
      column_types:
        topic: varchar(32)
        check_name: varchar(32)
        situation: varchar(32)
        needs: varchar(32)
        place: integer
        command: varchar(256)
        purpose: varchar(256)
    columns:
      - {name: topic, description: "A kind of item, or a type of finding."}
      - {name: check_name, description: A pattern for LIKE.}
      - name: situation
        description: >-
          The status of the finding's batch, or entity for an open finding with no batch. open fits an open finding
          that stops nothing. standing fits any that is open or stops its batch.
      - {name: needs, description: "What the finding must have: a batch, column, measure or cursor."}
      - {name: place, description: "The lowest comes first. From 90 on, a command only shows something."}

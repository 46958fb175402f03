config:
  source_type: file
  tags: {governance.data_owner: Support}

# No contract yet, so its columns are unclassified.
entities:
  - name: Tickets
    path: data/tickets/*.jsonl
    snapshot_date_from: "%Y-%m-%d"

name: Pull request

on:
  pull_request:

permissions:
  contents: read

env:
  DO_NOT_TRACK: "1"
  # For `silver: hash`. The lake is empty here, so this key protects nothing.
  GRIFO_HASH_KEY: pull-request

jobs:
  check:
    runs-on: ubuntu-latest
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13", cache: pip}
      - run: pip install --requirement requirements.txt
      - run: grifo validate
      - run: grifo generate --check
      - run: dbt deps
      - run: sqlfluff lint .
      - run: dbt build
      # To judge the change by real batches, add --env with an environment that has `read_only: true`.
      - name: What the change would do
        run: grifo plan --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

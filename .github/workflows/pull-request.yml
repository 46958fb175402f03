name: Pull request

on:
  pull_request:

permissions:
  contents: read

env:
  DO_NOT_TRACK: "1"

jobs:
  dbt:
    name: Configuration, SQL lint and dbt tests
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11", cache: pip, cache-dependency-path: constraints.txt}
      - run: make install && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - run: grifo validate
      - run: grifo generate --check
      - run: sqlfluff lint .
      - run: grifo ingest
      - run: dbt build

  everything:
    name: Lint and all tests
    runs-on: ubuntu-latest
    # Debian has the ODBC drivers and Chromium under the names that .ci/run installs.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none, micromamba-binary-path: /usr/local/bin/micromamba}
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

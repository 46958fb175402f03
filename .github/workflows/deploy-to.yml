name: Deploy to one environment

on:
  workflow_call:
    inputs:
      environment: {type: string, required: true}
      commit: {type: string, required: true}

jobs:
  deploy:
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment }}
    env:
      GRIFO_ENV: ${{ inputs.environment }}
      GRIFO_ACTOR: ${{ github.actor }}
      COMMIT: ${{ inputs.commit }}
      DO_NOT_TRACK: "1"
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      # In your own project, install Grifo from its git URL or a wheel here.
      - run: pip install --constraint constraints.txt ".[fabric]"
      # In a rollback, the commit's packages are not those of the checkout.
      - name: Fetch the commit's dbt packages, for the notebook's bundle
        run: |
          git worktree add --detach "$RUNNER_TEMP/commit" "$COMMIT"
          (cd "$RUNNER_TEMP/commit" && dbt deps && mkdir -p dbt_packages)
          rm -rf dbt_packages && ln -s "$RUNNER_TEMP/commit/dbt_packages" dbt_packages
      - run: grifo deploy --commit "$COMMIT" && grifo deploy --commit "$COMMIT" --check
        env:
          AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
          AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
          AZURE_CLIENT_SECRET: ${{ secrets.AZURE_CLIENT_SECRET }}

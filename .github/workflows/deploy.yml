# Ships one commit to dev, then test, then prod. docs/governance.md says how to set it up.
name: Deploy

on:
  # No filter on paths: the notebook's bundle holds every file of the commit.
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      commit:
        description: The commit to deploy. An older one is a rollback.
        required: true

permissions:
  contents: read

concurrency: deploy

jobs:
  dev:
    if: vars.GRIFO_DEPLOY == 'true'
    uses: ./.github/workflows/deploy-to.yml
    with: {environment: dev, commit: "${{ inputs.commit || github.sha }}"}
    secrets: inherit
  test:
    needs: dev
    uses: ./.github/workflows/deploy-to.yml
    with: {environment: test, commit: "${{ inputs.commit || github.sha }}"}
    secrets: inherit
  prod:
    needs: test
    uses: ./.github/workflows/deploy-to.yml
    with: {environment: prod, commit: "${{ inputs.commit || github.sha }}"}
    secrets: inherit

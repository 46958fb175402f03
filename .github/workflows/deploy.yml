# Ships one commit's YAML to dev, then test, then prod. docs/governance.md says how to set it up.
name: Deploy

on:
  push:
    branches: [main]
    paths: ["entities/**"]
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

# The example's business star. Gold says how the data arrived; these say what it holds.
models:
  - name: dim_accounts
    description: One row per account that ever existed or has an opportunity, in its latest version.
    columns:
      - {name: account_id, description: The account., data_tests: [unique, not_null]}
      - {name: company, description: "Its name, or Unknown if only an opportunity names it."}
      - {name: segment, description: "small business, mid-market, enterprise or unknown."}
      - {name: country_code, description: "ISO 3166 alpha-2, or ZZ."}
      - {name: changed_at, description: When this version began.}
      - {name: deleted_at, description: When the source deleted it. Null while it exists.}

  - name: fct_opportunities
    description: One row per opportunity, in its latest state.
    data_tests:
      - grifo.relationships_hold:
          name: fct_opportunities_relationships
          arguments: {dimensions: {account_id: dim_accounts}}
    columns:
      - {name: opportunity_id, description: The opportunity., data_tests: [unique, not_null]}
      - {name: account_id, description: Its account.}
      - {name: close_date, description: "When it closed, or is expected to."}
      - {name: stage, description: "open, won or lost."}
      - {name: amount, description: Its value in USD.}
      - {name: won_amount, description: "The amount if it was won, else 0."}
      - {name: pipeline_amount, description: "The amount if it is open, else 0."}
      - {name: batch_id, description: The batch that delivered this state. It joins to Gold's loads and findings.}

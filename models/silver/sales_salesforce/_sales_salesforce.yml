# Written by `grifo generate` from Sales_Salesforce.yml. Change that file, not this one.
sources:
- name: sales_salesforce
  description: The Bronze tables of Sales_Salesforce.
  database: '{{ env_var(''GRIFO_FABRIC_BRONZE_LAKEHOUSE'', ''bronze'') if target.type == ''fabric'' else ''lake_bronze'' }}'
  tables:
  - {name: accounts, description: Every published row of Sales_Salesforce.Accounts.}
  - name: opportunities
    description: Every published row of Sales_Salesforce.Opportunities.
    config:
      loaded_at_field: _load_date_utc
      freshness:
        warn_after: {count: 2160, period: minute}
models:
- name: sales_salesforce__accounts
  description: The companies that we sell to. Each file is the whole table. One row per account_id of Sales_Salesforce.Accounts.
  config:
    meta:
      grifo:
        entity: Sales_Salesforce.Accounts
        mode: snapshot
        key: [account_id]
        columns:
        - {name: account_id, type: string}
        - {name: company, type: string}
        - {name: segment, type: string}
        - {name: country_code, type: string}
        version: a2e7696c8e13e555
  data_tests:
  - grifo.reconciles_with_bronze:
      name: sales_salesforce__accounts__reconciles
      config:
        tags: [whole_table]
  columns:
  - {name: account_id}
  - {name: company}
  - {name: segment}
  - {name: country_code, description: ISO 3166 alpha-2.}
  - name: _key
    description: A hash of the primary key.
    data_tests:
    - unique:
        config:
          tags: [whole_table]
- name: sales_salesforce__accounts__rejects
  description: The current rows of Sales_Salesforce.Accounts that break its contract. `_violations` names the rules.
  data_tests:
  - grifo.reconciles_with_bronze:
      name: sales_salesforce__accounts__rejects__reconciles
      config:
        tags: [whole_table]
- name: sales_salesforce__opportunities
  description: Deals. Each file has those that changed since the last. One row per opportunity_id of Sales_Salesforce.Opportunities.
  config:
    meta:
      grifo:
        entity: Sales_Salesforce.Opportunities
        mode: append
        key: [opportunity_id]
        columns:
        - {name: opportunity_id, type: string}
        - {name: account_id, type: string}
        - {name: amount, type: 'decimal(18,2)'}
        - {name: stage, type: string}
        - {name: close_date, type: date}
        - {name: contact_email, type: string, silver: drop}
        version: fbb7054aa0fb9bb0
  data_tests:
  - grifo.reconciles_with_bronze:
      name: sales_salesforce__opportunities__reconciles
      config:
        tags: [whole_table]
  columns:
  - {name: opportunity_id}
  - {name: account_id}
  - {name: amount, description: 'Unit: USD.'}
  - {name: stage}
  - {name: close_date, description: 'When it closed, or is expected to.'}
  - name: _key
    description: A hash of the primary key.
    data_tests:
    - unique:
        config:
          tags: [whole_table]
- name: sales_salesforce__opportunities__rejects
  description: The current rows of Sales_Salesforce.Opportunities that break its contract. `_violations` names the rules.
  data_tests:
  - grifo.reconciles_with_bronze:
      name: sales_salesforce__opportunities__rejects__reconciles
      config:
        tags: [whole_table]
- name: sales_salesforce__accounts__history
  description: One row per version of each account_id of Sales_Salesforce.Accounts.
  config:
    meta: {grifo_history: versions}
  data_tests:
  - grifo.reconciles_with_silver:
      name: sales_salesforce__accounts__history__reconciles
      config:
        tags: [whole_table]
  columns:
  - {name: _valid_from, description: When the version began.}
  - {name: _valid_to, description: When the version ended (exclusive). Null for the current one.}
  - {name: _is_current, description: Whether it is the row that Silver has now.}

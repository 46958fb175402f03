"""`grifo init --existing`: adds Grifo to a dbt project that has models, macros and targets of its own."""

"""Random sequences of commands and YAML edits, against a model that uses none of Grifo's code.

| To add | Write |
|---|---|
| A command or a YAML edit | A function with `@step` in steps.py, which acts and tells the model |
| A kind of source | A subclass of `Feed` in feeds.py, and a line in its `KINDS` |
| Something that must always hold | A function with `@check` in checks.py |

To play more seeds: `PYTHONPATH=ingestion/tests python -m sequences.play 2 3 4 --rounds 20`.
"""

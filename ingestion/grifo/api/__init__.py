"""The Python API. Each command parses its arguments, calls one method here, and prints what it returns."""

"""Real processes, stopped at each durable step. `python -m faults.campaign` runs the long series."""

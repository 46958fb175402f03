"""Configuration as a governed thing: its history, its deployment, and the way from a finding back to it."""

"""Finds personal data, and keeps it out of names and statistics."""

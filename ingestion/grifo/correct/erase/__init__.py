"""Removes a person for good."""

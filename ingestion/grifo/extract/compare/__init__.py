"""Compares a source with an entity's current rows. Values decide; hashes only tell which rows need no look."""

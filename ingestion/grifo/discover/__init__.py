"""Drafts an entity YAML from the data itself."""

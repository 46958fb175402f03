"""Typed rows to findings."""

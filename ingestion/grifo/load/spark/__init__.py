"""Runs loads on a Spark cluster."""

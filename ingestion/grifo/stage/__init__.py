"""Typed rows to one measured Parquet file."""

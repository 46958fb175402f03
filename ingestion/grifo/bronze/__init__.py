"""The only writer of raw files and Bronze tables."""

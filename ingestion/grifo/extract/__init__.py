"""Sources to raw files."""

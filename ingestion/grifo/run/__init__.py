"""A run, its locks and its log."""

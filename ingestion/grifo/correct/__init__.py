"""Taking things back, and finishing what was interrupted."""

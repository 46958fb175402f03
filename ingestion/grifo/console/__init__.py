"""The console: one HTML file, built from Gold alone."""

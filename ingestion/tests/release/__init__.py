"""What was released keeps working: its projects open, and its names stay."""

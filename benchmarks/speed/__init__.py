"""Times Grifo beside a bare copy and beside dlt and Soda. docs/performance.md has the method."""

"""Open standards: ODCS contracts and OpenLineage events."""

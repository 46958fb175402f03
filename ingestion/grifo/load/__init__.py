"""Takes a batch through extract, read and audit, then publishes or holds it."""

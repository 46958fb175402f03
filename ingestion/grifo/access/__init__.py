"""Secrets and sign-in: what Grifo needs before it can reach anything."""

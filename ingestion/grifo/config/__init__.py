"""Reads and checks grifo.yml and entities/*.yml."""

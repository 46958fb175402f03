"""Compares a batch's columns with those before it."""

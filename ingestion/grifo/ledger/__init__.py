"""Derives the control and catalog rows from a journal, so that any run can write what a killed one left out."""

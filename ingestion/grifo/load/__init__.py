"""The one road into Bronze: load, release, recheck, replay and crash recovery."""

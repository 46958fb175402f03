"""The write-once log of each entity, from which everything else derives."""

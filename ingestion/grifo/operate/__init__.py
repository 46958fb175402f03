"""Running unattended: the task graph, the schedule, alerts and upkeep."""

"""Doors, groups and schedules, and the plan that they make for each door."""

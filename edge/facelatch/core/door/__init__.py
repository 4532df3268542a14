"""The door itself: its lease, inputs, alarms, lights and commands."""

"""The `facelatch` command, and the sub-commands that a door needs."""

"""The laptop's sub-commands. They join `facelatch` through entry points."""

"""Decisions. Nothing here does I/O or reads a clock: the time comes with each observation."""

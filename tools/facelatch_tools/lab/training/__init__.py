"""Trains the small models that Facelatch ships, on open data and simulation."""

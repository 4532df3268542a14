"""Turns frames into observations. It measures; the core decides."""

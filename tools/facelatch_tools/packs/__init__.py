"""Turns a recipe and its pinned source files into a model pack."""

"""The measurements behind the tables in the docs."""

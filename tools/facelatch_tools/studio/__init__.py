"""A local web page for an administrator who never uses a terminal."""

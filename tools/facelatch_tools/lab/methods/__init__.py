"""The published methods that Facelatch is built from. docs/methods.md has their sources."""

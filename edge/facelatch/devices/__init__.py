"""The camera, recordings that stand in for it, and the relay."""

"""Shows what a door saw and why it decided as it did."""

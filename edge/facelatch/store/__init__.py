"""What a unit keeps on disk: its model pack, roster and config."""

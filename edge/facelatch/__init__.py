"""What runs on the door: camera -> frame -> vision -> observation -> core -> pins and log."""

"""A site's people: their details, their faces and their privacy."""

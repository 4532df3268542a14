"""Pack recipes, and the weights that Facelatch trains itself."""

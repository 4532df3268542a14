"""The site's log: storing it, searching it and counting its entries."""

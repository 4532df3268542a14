"""Updates to the doors, their receipts, and what the site learns from those."""

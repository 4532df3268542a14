"""Changes to a unit: pairing, syncing a stick, and switching packs."""

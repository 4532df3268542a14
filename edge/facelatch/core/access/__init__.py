"""Who may come in, when, and with which proofs. `authorize` is the one place that grants."""

"""The administrator's workspace: who is enrolled, and from which photos."""

"""The root of every error that a user can put right."""


class FacelatchError(Exception):
    """Its message is one line that names the cause and the cure."""

"""The one error that users are meant to read."""


class InputError(ValueError):
    """Wrong usage or unusable input. The message gives the place, the value and the remedy."""

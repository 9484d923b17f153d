"""The one error that users are meant to see."""


class WakeloomError(Exception):
    """A problem that the user can fix. The message names the file or key, and the cause."""

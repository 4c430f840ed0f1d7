"""The one exception that users are meant to read."""


class SlickwatchError(Exception):
    """Something that the user can put right. The message is one line that names the cause."""

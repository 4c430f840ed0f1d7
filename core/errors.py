"""The exceptions that users are meant to read."""


class SlickwatchError(Exception):
    """Something that the user can put right. The message is one line that names the cause."""


class BackendError(SlickwatchError):
    """The model cannot be run, so no later frame would fare better."""

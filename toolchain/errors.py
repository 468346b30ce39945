"""The errors that a user is meant to read."""


class LabError(Exception):
    """The job could not be done. The message names the cause and needs no traceback."""


class InputError(LabError):
    """A file or value that the user gave is missing, malformed or out of range."""


class ToolError(LabError):
    """An outside program is missing, or failed."""


class CheckFailed(LabError):
    """The job ran, and the thing that it checked or ran is wrong."""

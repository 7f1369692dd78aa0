"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Something that the user can put right. The command line and the pages show it without a traceback."""


class CacheError(InputError):
    """The cache cannot be written."""


class NewerFormatError(InputError):
    """A file was written by a later release."""


class UnreadableError(InputError):
    """A data file that no choice of how to read it can make usable: it is damaged, foreign or too large."""


class DataWarning(UserWarning):
    """Something about a user's data that may make a result wrong."""

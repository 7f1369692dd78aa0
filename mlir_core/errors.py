"""The errors whose messages are written for users."""


class InputError(ValueError):
    """Something that the user can put right. The command line and the pages show it without a traceback."""


class OptionError(InputError):
    """An error that a reading option can put right. A page shows only its `text`, as it has a box for the option."""

    def __init__(self, text: str, option: str) -> None:
        super().__init__(text, option)
        self.text = text
        self.option = option

    def __str__(self) -> str:
        return f"{self.text} Use {self.option}= in Python, or --{self.option.replace('_', '-')} on the command line."


class CacheError(InputError):
    """The cache cannot be written."""


class NewerFormatError(InputError):
    """A file was written by a later release."""


class UnreadableError(InputError):
    """A data file that no choice of how to read it can make usable: it is damaged, foreign or too large."""


class DataWarning(UserWarning):
    """Something about a user's data that may make a result wrong."""

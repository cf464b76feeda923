"""The errors that users are meant to read. Anything else that is raised is a bug."""


class RsoError(Exception):
    """A study cannot start or go on. The message names the cause and the cure."""


class InputError(RsoError, ValueError):
    """An argument, a study file or a data file is wrong."""


class SpaceExhausted(RsoError):
    """Every allowed design has been evaluated or is running."""


class JournalError(RsoError):
    """A run's journal is damaged, too new, in use, or cannot be written."""

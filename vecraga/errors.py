"""Errors whose message is meant for the user."""


class VecragaError(Exception):
    """Something asked for could not be done. The message names the cause."""


class UsageError(VecragaError):
    """The request itself is wrong: a bad option, value or combination."""


class AudioError(VecragaError):
    """A file holds no audio that can be read. Trying the same bytes again will not help."""

"""Errors whose message is meant for the user."""


class VecragaError(Exception):
    """Something asked for could not be done. The message names the cause."""


class UsageError(VecragaError):
    """The request itself is wrong: a bad option, value or combination."""


class AmbiguousRaga(UsageError):
    """A name fits the ragas with these `keys`, and nothing settles which is meant."""

    def __init__(self, message: str, keys: list[str]) -> None:
        super().__init__(message)
        self.keys = keys


class NeedsConfirmation(VecragaError):
    """The operation would take back much work, and was not confirmed."""


class NoAudio(VecragaError):
    """The recording is in the library, but its sound is not at hand."""


class AudioError(VecragaError):
    """A file holds no audio that can be read. Trying the same bytes again will not help."""


class DamagedLibrary(VecragaError):
    def __init__(self, path: object, cause: object) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        path, cause = self.args
        return f"{path} is damaged or missing ({cause}). Run `vecraga check --repair`."


def reason(error: BaseException) -> str:
    """Its cause in words, without the number and the path that an `OSError` adds."""
    return getattr(error, "strerror", None) or str(error) or repr(error)

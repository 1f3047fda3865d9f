"""Text from file names and tags, made fit for a table or a file."""


def one_line(text: str) -> str:
    """For a tag, or a format in which a line break would start another command."""
    return " ".join(printable(text).replace("\0", " ").splitlines())


def printable(text: str) -> str:
    """A path that is not valid Unicode, as text that any file can hold."""
    return text.encode(errors="backslashreplace").decode()


def valid_unicode(text: str) -> str:
    """With a question mark for each stray byte of a file's name, which no table can hold."""
    return text.encode(errors="replace").decode()

"""Labels from the names of files and folders, as in `{singer}/{raga}/*`."""

import os
import re
import unicodedata

from vecraga.errors import UsageError

FIELDS = ("raga", "tradition", "singer", "tonic", "content")

_TOKEN = re.compile(r"\{[^{}]*\}|\*\*/|\*+|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "**": "[^/]*?", "?": "[^/]"}
_EXTENSION = r"(?:\.[a-z0-9]{2,4})?"


class PathPattern:
    """Matches the end of a path, in any letter case; the file's extension may be left out.

    `*` is any text within one name, `?` one character, and `**/` any number of folders.
    """

    def __init__(self, pattern: str) -> None:
        text = _with_slashes(pattern).removeprefix("./").lstrip("/")
        tokens = _TOKEN.findall(text + "*" if text.endswith("/") else text)
        fields = [_field(token, pattern) for token in tokens if token[0] in "{}"]
        if not fields:
            raise UsageError(f"The pattern {pattern!r} has no field. Write one like '{{singer}}/{{raga}}/*'.")
        if len(set(fields)) < len(fields):
            raise UsageError(f"The pattern {pattern!r} has a field twice. Put * in place of one.")
        self._fields = fields
        body = "".join(
            "([^/]+?)" if token[0] == "{" else _WILDCARDS.get(token, re.escape(token)) for token in tokens
        )
        self._regex = re.compile(rf"(?:^|/){body}{_EXTENSION}\Z", re.IGNORECASE)

    def fields(self, path: str | os.PathLike[str]) -> dict[str, str] | None:
        """Each field's text in `path`, or None when the path does not fit."""
        found = self._regex.search(_with_slashes(os.fspath(path)))
        values = [value.strip() for value in found.groups()] if found else []
        return dict(zip(self._fields, values, strict=True)) if found and all(values) else None


def _field(token: str, pattern: str) -> str:
    if len(token) == 1:
        raise UsageError(f"The pattern {pattern!r} has a {token} without its partner.")
    field = token[1:-1].strip().lower()
    if field not in FIELDS:
        known = ", ".join(f"{{{name}}}" for name in FIELDS)
        raise UsageError(
            f"The pattern {pattern!r} has the unknown field {token}. Use {known}, or * for any text."
        )
    return field


def _with_slashes(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\\", "/")

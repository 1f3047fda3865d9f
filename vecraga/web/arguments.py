"""What a route is given: the library, and the request's arguments, checked."""

import math
from typing import Any

from flask import current_app, request

from vecraga.errors import UsageError
from vecraga.library import Library

SPAN: dict[str, type] = {"start_s": float, "end_s": float}
MAX_JSON_BYTES = 64 << 10
_LARGEST_INTEGER = 2**31 - 1
_KINDS = {
    str: "text",
    int: "a whole number from 0",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object of texts",
}


def library() -> Library:
    return current_app.config["LIBRARY"]


def recording_target(recording: str) -> str:
    if not recording.isalnum():  # or it would be read as a path
        raise UsageError("That is not a recording's id.")
    return f"recording:{recording}"


def url_options(**kinds: type) -> dict[str, Any]:
    """The arguments in the query string. Empty ones are left out."""
    return _checked(
        {name: _parsed(text, kinds.get(name)) for name, text in request.args.items() if text}, kinds
    )


def json_options(*required: str, **kinds: type) -> dict[str, Any]:
    """The arguments in a JSON object. Nulls are left out."""
    request.max_content_length = MAX_JSON_BYTES
    if not isinstance(body := request.get_json(), dict):
        raise UsageError("Send a JSON object.")
    given = {name: value for name, value in body.items() if value is not None}
    if missing := set(required) - set(given):
        raise UsageError(f"{missing.pop()} is missing.")
    return _checked(given, kinds)


def _parsed(text: str, kind: type | None) -> object:
    if kind is bool:
        return {"true": True, "false": False}.get(text)
    try:
        return kind(text) if kind else text
    except ValueError:
        return None


def _checked(given: dict[str, Any], kinds: dict[str, type]) -> dict[str, Any]:
    for name, value in given.items():
        if name not in kinds:
            raise UsageError(f"{name!r} is not an argument here. Use {', '.join(kinds)}.")
        if not _is_kind(value, kinds[name]):
            raise UsageError(f"{name} must be {_KINDS[kinds[name]]}.")
    return given


def _is_kind(value: Any, kind: type) -> bool:
    if type(value) is int:
        return kind in (int, float) and 0 <= value <= _LARGEST_INTEGER
    if type(value) is float:
        return kind is float and math.isfinite(value)
    if type(value) is dict:
        return kind is dict and all(type(each) is str for each in value.values())
    return type(value) is kind

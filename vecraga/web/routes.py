"""The JSON API. Each route checks its arguments and makes one call of `Library`.

No route takes a path, so none can serve a file that is not in the library.
"""

import io
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, Response, current_app, jsonify, request
from werkzeug.wsgi import FileWrapper

from vecraga.errors import UsageError, VecragaError
from vecraga.library import Library

MAX_PAGE = 500
_SENT_AT_ONCE_BYTES = 1 << 16
_SPAN: dict[str, type] = {"start_s": float, "end_s": float}
_FIND = _SPAN | {"top": int}
_QUERY = _FIND | {"tonic": str, "tradition": str}
MAX_JSON_BYTES = 64 << 10
_LARGEST_INTEGER = 2**31 - 1
_KINDS = {str: "text", int: "a whole number from 0", float: "a number", bool: "true or false"}

routes = Blueprint("api", __name__)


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
    return type(value) is kind


@routes.get("/info")
def info() -> Response:
    return jsonify(library().info())


@routes.get("/recordings")
def recordings() -> Response:
    options = {"offset": 0, "limit": 50} | url_options(
        offset=int, limit=int, raga=str, singer=str, tradition=str, labelled=bool, search=str
    )
    if options["limit"] > MAX_PAGE:
        raise UsageError(f"A page has at most {MAX_PAGE} recordings.")
    total, entries = library().list_page(**options)
    return jsonify(total=total, entries=entries)


@routes.get("/ragas")
def catalogue() -> Response:
    return jsonify([vars(raga) | {"svara_names": raga.svara_names} for raga in library().ragas().ragas])


@routes.get("/recordings/<recording>")
def detail(recording: str) -> Response:
    return jsonify(library().recording(recording_target(recording)))


@routes.get("/recordings/<recording>/contour")
def contour(recording: str) -> Response:
    return jsonify(
        library().contour(
            recording_target(recording), **url_options(start_s=float, end_s=float, max_points=int)
        )
    )


@routes.get("/recordings/<recording>/audio")
def audio(recording: str) -> Response:
    sound = library().open_sound(recording_target(recording))
    size_bytes = sound.seek(0, io.SEEK_END)
    sound.seek(0)
    body = FileWrapper(sound, _SENT_AT_ONCE_BYTES)  # type: ignore[arg-type]
    response = Response(body, mimetype="audio/wav", direct_passthrough=True)
    response.content_length = size_bytes
    response.make_conditional(request, accept_ranges=True, complete_length=size_bytes)
    return response


@routes.get("/recordings/<recording>/query")
def query_recording(recording: str) -> Response:
    return jsonify(library().query(recording_target(recording), **url_options(**_QUERY)))


@routes.get("/recordings/<recording>/find")
def find_from_recording(recording: str) -> Response:
    return jsonify(library().find(recording_target(recording), **url_options(**_FIND)))


@routes.get("/find")
def find_svaras() -> Response:
    return jsonify(library().find(**url_options(svaras=str, top=int)))


@routes.post("/query")
def query_upload() -> Response:
    options = url_options(**_QUERY)
    with _uploaded() as path:
        return jsonify(replace(library().query(path, with_contour=True, **options), path=""))


@routes.post("/find")
def find_from_upload() -> Response:
    options = url_options(**_FIND)
    with _uploaded() as path:
        return jsonify(library().find(path, **options))


@contextmanager
def _uploaded() -> Iterator[Path]:
    """The body as a file, which is deleted afterwards and is not named in errors."""
    with TemporaryDirectory(prefix="vecraga-upload-") as folder:
        path = Path(folder) / "upload"
        with path.open("wb") as file:
            shutil.copyfileobj(request.stream, file)
        try:
            yield path
        except VecragaError as error:
            error.args = tuple(str(part).replace(str(path), "This file") for part in error.args)
            raise


@routes.post("/recordings/<recording>/label")
def label(recording: str) -> Response:
    options = json_options(raga=str, singer=str, tonic=str, content=str, tradition=str, **_SPAN)
    return jsonify(library().label(recording_target(recording), **options))


@routes.post("/recordings/<recording>/clear")
def clear(recording: str) -> Response:
    options = json_options("kind", kind=str, **_SPAN)
    return jsonify(
        library().clear_labels(recording_target(recording), kinds=[options.pop("kind")], **options)
    )


@routes.get("/review")
def review() -> Response:
    return jsonify(library().review(**url_options(of=str, top=int)))


@routes.get("/undo")
def undoable() -> Response:
    return jsonify(library().undoable())


@routes.post("/undo")
def undo() -> Response:
    return jsonify(library().undo(**json_options("operation", operation=int)))


@routes.get("/groups")
def groups() -> Response:
    return jsonify(library().groups())


@routes.post("/groups")
def discover() -> Response:
    return jsonify(library().discover(**json_options(of=str, k=int, only_new=bool)))


@routes.get("/map")
def group_map() -> Response:
    return jsonify(library().group_map())


@routes.post("/groups/<int:group>/label")
def name(group: int) -> Response:
    return jsonify(library().label(f"group:{group}", **json_options(raga=str, tradition=str, singer=str)))


@routes.post("/groups/<int:group>/leave")
def leave(group: int) -> Response:
    member = json_options("recording", "start_s", recording=str, start_s=float)
    library().leave_group(group, recording_target(member["recording"]), member["start_s"])
    return jsonify({})

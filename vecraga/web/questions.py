"""`query` and `find`, about a recording or about a file sent as the request's body."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, jsonify, request

from vecraga.errors import VecragaError
from vecraga.web.arguments import library, recording_target, url_options

_SPAN = {"start_s": float, "end_s": float, "top": int}
_QUERY = _SPAN | {"tonic": str, "tradition": str}
routes = Blueprint("questions", __name__)


@routes.get("/recordings/<recording>/query")
def query_recording(recording: str) -> Response:
    return jsonify(library().query(recording_target(recording), **url_options(**_QUERY)))


@routes.get("/recordings/<recording>/find")
def find_from_recording(recording: str) -> Response:
    return jsonify(library().find(recording_target(recording), **url_options(**_SPAN)))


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
    options = url_options(**_SPAN)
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

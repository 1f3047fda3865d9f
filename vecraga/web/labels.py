"""Labelling, the review queue and undo."""

from flask import Blueprint, Response, jsonify

from vecraga.library.labels.labelling import KINDS
from vecraga.web.arguments import json_options, library, recording_target, url_options

_SPAN = {"start_s": float, "end_s": float}
routes = Blueprint("labels", __name__)


@routes.post("/recordings/<recording>/label")
def label(recording: str) -> Response:
    options = json_options(**dict.fromkeys(KINDS, str), **_SPAN)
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

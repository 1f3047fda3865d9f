"""Discovered groups and their map."""

from flask import Blueprint, Response, jsonify

from vecraga.web.arguments import json_options, library

routes = Blueprint("groups", __name__)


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
    library().leave_group(group, **json_options("recording", "start_s", recording=str, start_s=float))
    return jsonify({})

"""Browsing: what the library holds, and the ragas known by name."""

from flask import Blueprint, Response, jsonify

from vecraga.errors import UsageError
from vecraga.raga.catalogue import ragas
from vecraga.web.arguments import library, url_options

MAX_PAGE = 500
routes = Blueprint("catalogue", __name__)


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
    return jsonify([vars(raga) | {"svara_names": raga.svara_names} for raga in ragas()])

"""The application: its routes, and the one place where errors become responses."""

import mimetypes
from dataclasses import is_dataclass
from typing import Any

from flask import Flask, Response
from flask.json.provider import DefaultJSONProvider
from werkzeug.exceptions import HTTPException

from vecraga.errors import UsageError, VecragaError
from vecraga.library.api import Library
from vecraga.raga.names import AmbiguousRaga
from vecraga.web import catalogue, groups, labels, questions, recordings
from vecraga.web.guard import Guard

MAX_UPLOAD_BYTES = 2 << 30
"""Three hours of CD-quality WAV."""


class _Json(DefaultJSONProvider):
    sort_keys = False

    @staticmethod
    def default(value: Any) -> Any:
        return vars(value) if is_dataclass(value) else value.tolist()


def create_app(library: Library, token: str) -> Flask:
    """Everything is served under `/TOKEN/`."""
    # Windows may have registered scripts as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config.update(LIBRARY=library, MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES)
    app.json = _Json(app)
    app.wsgi_app = Guard(app.wsgi_app, token)  # type: ignore[method-assign]
    for module in (catalogue, recordings, questions, labels, groups):
        app.register_blueprint(module.routes, url_prefix="/api")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.errorhandler(VecragaError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> tuple[dict, int]:
        return {"error": str(error)}, 400 if isinstance(error, UsageError) else 409

    @app.errorhandler(AmbiguousRaga)
    def ambiguous(error: AmbiguousRaga) -> tuple[dict, int]:
        return {"error": str(error), "ragas": [raga.key for raga in error.candidates]}, 400

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> tuple[dict, int]:
        return {"error": error.description}, error.code or 500

    return app

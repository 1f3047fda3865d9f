"""The page's server: loopback only, with one place where errors become responses."""

import logging
import mimetypes
import secrets
import threading
from dataclasses import is_dataclass
from typing import Any

from flask import Flask, Response
from flask.json.provider import DefaultJSONProvider
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from vecraga.errors import AmbiguousRaga, UsageError, VecragaError, reason
from vecraga.library import Library
from vecraga.web.changes import changes
from vecraga.web.guard import Guard
from vecraga.web.routes import routes

MAX_UPLOAD_BYTES = 2 << 30
"""Three hours of CD-quality WAV."""
_STATIC_CACHED_S = 3600
"""The page's own files cannot go stale, as each start gives them a new address."""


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
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = _STATIC_CACHED_S
    app.json = _Json(app)
    app.wsgi_app = Guard(app.wsgi_app, token)  # type: ignore[method-assign]
    for blueprint in (routes, changes):
        app.register_blueprint(blueprint, url_prefix="/api")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.errorhandler(VecragaError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> tuple[dict, int]:
        return {"error": str(error)}, 400 if isinstance(error, UsageError) else 409

    @app.errorhandler(AmbiguousRaga)
    def ambiguous(error: AmbiguousRaga) -> tuple[dict, int]:
        return {"error": str(error), "ragas": error.keys}, 400

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> tuple[dict, int]:
        return {"error": error.description}, error.code or 500

    return app


_LOOPBACK = "127.0.0.1"
_THREADS = 16
"""Each playing recording holds one."""
_DECODED_AHEAD_BYTES = 1 << 20


class PageServer:
    def __init__(self, library: Library, *, port: int = 0) -> None:
        """Listens at once, on a free port if `port` is 0. `url` holds a new token, and is the only way in."""
        token = secrets.token_urlsafe(18)
        try:
            self._server = create_server(
                create_app(library, token),
                host=_LOOPBACK,
                port=port,
                threads=_THREADS,
                max_request_body_size=MAX_UPLOAD_BYTES + 1,
                outbuf_high_watermark=_DECODED_AHEAD_BYTES,
                outbuf_overflow=2 * _DECODED_AHEAD_BYTES,
            )
        except OSError as error:
            raise VecragaError(f"Port {port} cannot be used ({reason(error)}). Choose another.") from error
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self.url = f"http://{_LOOPBACK}:{self._server.effective_port}/{token}/"  # type: ignore[union-attr]

    def run(self) -> None:
        """Until `KeyboardInterrupt`."""
        # On the main thread, waitress would answer Ctrl-C by waiting 5 s for the music to end.
        serving = threading.Thread(target=self._server.run, daemon=True)
        serving.start()
        while serving.is_alive():
            serving.join(0.5)  # Windows interrupts no endless wait

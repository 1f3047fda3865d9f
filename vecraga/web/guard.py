"""Who may ask. Any web site that the user visits can send requests to loopback, and so can other users."""

import re
import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from werkzeug.exceptions import Forbidden

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]
# Any port, so that an SSH tunnel works.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


class Guard:
    """The token is the first part of every path: a cookie would be sent to every port of the host."""

    def __init__(self, app: WSGIApplication, token: str) -> None:
        self._app, self._token = app, token.encode()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start_guarded(status: str, headers: list[tuple[str, str]], *failure: object) -> object:
            caching = [] if "Cache-Control" in dict(headers) else [("Cache-Control", "no-store")]
            return start_response(status, headers + _HEADERS + caching, *failure)  # type: ignore[arg-type]

        app = Forbidden(reason) if (reason := self._refusal(environ)) else self._app
        return app(environ, start_guarded)  # type: ignore[arg-type]

    def _refusal(self, environ: WSGIEnvironment) -> str | None:
        host = environ.get("HTTP_HOST", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return "This server answers only as 127.0.0.1 or localhost."
        if environ.get("HTTP_ORIGIN") not in (None, f"http://{host}"):
            return "This server answers only its own page."
        if not secrets.compare_digest((shift_path_info(environ) or "").encode(), self._token):
            return "Open the whole address that vecraga serve printed. It changes with each start."
        return None

"""Serving the page on loopback."""

import logging
import secrets
import threading

from waitress.server import create_server

from vecraga.errors import VecragaError
from vecraga.library.api import Library
from vecraga.web.app import MAX_UPLOAD_BYTES, create_app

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
            raise VecragaError(f"Port {port} cannot be used ({error.strerror}). Choose another.") from error
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self.url = f"http://{_LOOPBACK}:{self._server.effective_port}/{token}/"  # type: ignore[union-attr]

    def run(self) -> None:
        """Until `KeyboardInterrupt`."""
        # On the main thread, waitress would answer Ctrl-C by waiting 5 s for the music to end.
        serving = threading.Thread(target=self._server.run, daemon=True)
        serving.start()
        while serving.is_alive():
            serving.join(0.5)  # Windows interrupts no endless wait

"""One recording, by its id. No route takes a path, so none can serve a file that is not in the library."""

from flask import Blueprint, Response, jsonify, request
from werkzeug.wsgi import FileWrapper

from vecraga.web.arguments import library, url_options

_SENT_AT_ONCE_BYTES = 1 << 16
routes = Blueprint("recordings", __name__)


@routes.get("/recordings/<recording>")
def detail(recording: str) -> Response:
    return jsonify(library().recording(recording))


@routes.get("/recordings/<recording>/contour")
def contour(recording: str) -> Response:
    return jsonify(library().contour(recording, **url_options(start_s=float, end_s=float, max_points=int)))


@routes.get("/recordings/<recording>/audio")
def audio(recording: str) -> Response:
    sound = library().open_sound(recording)
    body = FileWrapper(sound, _SENT_AT_ONCE_BYTES)  # type: ignore[arg-type]
    response = Response(body, mimetype="audio/wav", direct_passthrough=True)
    response.content_length = sound.size_bytes
    response.make_conditional(request, accept_ranges=True, complete_length=sound.size_bytes)
    return response

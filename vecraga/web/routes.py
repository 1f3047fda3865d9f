"""The JSON API's questions. Each route checks its arguments and makes one call of `Library`.

No route takes a path, so none can serve a file that is not in the library.
"""

import io
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, Response, jsonify, request, send_file
from werkzeug.wsgi import FileWrapper

from vecraga.errors import UsageError, VecragaError
from vecraga.results import Entry, Group, QueryResult, Transcription
from vecraga.web.arguments import SPAN, library, recording_target, url_options
from vecraga.web.changes import check_recording_stamp, group_stamp, recording_stamp

MAX_PAGE = 500
_SENT_AT_ONCE_BYTES = 1 << 16
_FILTERS: dict[str, type] = {"raga": str, "singer": str, "tradition": str, "labelled": bool, "search": str}
_FIND = SPAN | {"top": int}
_QUERY = _FIND | {"tonic": str, "tradition": str, "quick": bool}
_TRANSCRIBE = SPAN | {"tonic": str, "raga": str, "tradition": str}

routes = Blueprint("api", __name__)


def _marked(results: Iterable[Any]) -> list[dict[str, Any]]:
    """Each with whether its file is `missing`."""
    return [vars(each) | {"missing": not Path(each.path).exists()} for each in results]


def _answer(result: QueryResult) -> Response:
    return jsonify(
        vars(result) | {"similar": _marked(result.similar), "renditions": _marked(result.renditions)}
    )


def _notation(result: Transcription) -> Response:
    return jsonify(vars(result) | {"phrases": result.phrases()})


@routes.get("/revision")
def revision() -> Response:
    return jsonify(library().revision())


@routes.get("/info")
def info() -> Response:
    return jsonify(library().info())


@routes.get("/recordings")
def recordings() -> Response:
    return _page(library().list_page)


@routes.get("/items")
def items() -> Response:
    return _page(library().list_items)


def _page(listing: Callable[..., tuple[int, list[Entry]]]) -> Response:
    options = {"offset": 0, "limit": 50} | url_options(offset=int, limit=int, **_FILTERS)
    if options["limit"] > MAX_PAGE:
        raise UsageError(f"A page has at most {MAX_PAGE} entries.")
    total, entries = listing(**options)
    return jsonify(total=total, entries=_marked(entries))


@routes.get("/export")
def export() -> Response:
    options = {"format": "csv"} | url_options(format=str, recording=str, **_FILTERS)
    if "recording" in options:
        options["recording"] = recording_target(options["recording"])
    content = io.BytesIO(library().export_bytes(**options))
    return send_file(content, as_attachment=True, download_name=f"catalogue.{options['format']}", max_age=0)


@routes.get("/ragas")
def catalogue() -> Response:
    return jsonify([vars(raga) | {"svara_names": raga.svara_names} for raga in library().ragas().ragas])


@routes.get("/recordings/<recording>")
def detail(recording: str) -> Response:
    found = library().recording(recording_target(recording))
    return jsonify(vars(found) | {"stamp": recording_stamp(found.entry)})


@routes.get("/recordings/<recording>/items/<int:number>/track")
def track(recording: str, number: int) -> Response:
    check_recording_stamp(recording_target(recording), url_options(stamp=str).get("stamp"))
    name, file = library().open_track(recording_target(recording), number)
    return send_file(file, as_attachment=True, download_name=name, max_age=0)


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
    return _answer(library().query(recording_target(recording), **url_options(**_QUERY)))


@routes.get("/recordings/<recording>/transcribe")
def transcribe_recording(recording: str) -> Response:
    return _notation(library().transcribe(recording_target(recording), **url_options(**_TRANSCRIBE)))


@routes.get("/recordings/<recording>/find")
def find_from_recording(recording: str) -> Response:
    return jsonify(_marked(library().find(recording_target(recording), **url_options(**_FIND))))


@routes.get("/find")
def find_svaras() -> Response:
    return jsonify(_marked(library().find(**url_options(svaras=str, top=int))))


@routes.post("/query")
def query_upload() -> Response:
    options = url_options(**_QUERY)
    with _uploaded() as path:
        return _answer(replace(library().query(path, with_contour=True, **options), path=""))


@routes.post("/transcribe")
def transcribe_upload() -> Response:
    options = url_options(**_TRANSCRIBE)
    with _uploaded() as path:
        return _notation(replace(library().transcribe(path, **options), path=""))


@routes.post("/find")
def find_from_upload() -> Response:
    options = url_options(**_FIND)
    with _uploaded() as path:
        return jsonify(_marked(library().find(path, **options)))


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


@routes.get("/review")
def review() -> Response:
    return jsonify(library().review(**url_options(of=str, top=int)))


@routes.get("/undo")
def undoable() -> Response:
    return jsonify(library().undoable())


@routes.get("/groups")
def groups() -> Response:
    def shown(group: Group) -> dict[str, Any]:
        members = {"typical": _marked(group.typical), "recordings": _marked(group.recordings)}
        return vars(group) | members | {"stamp": group_stamp(group)}

    found = library().groups()
    return jsonify(found and vars(found) | {"clusters": list(map(shown, found.clusters))})


@routes.get("/map")
def group_map() -> Response:
    return jsonify(library().group_map())

import io
import os
import shutil
import socket
import tempfile
import threading
import wave

import pytest

from vecraga.audio.decode import decode
from vecraga.audio.wav import Playback
from vecraga.errors import AudioError
from vecraga.library import Library
from vecraga.web.server import create_app

API = "/secret/api"


@pytest.fixture
def client(library):
    return create_app(library, "secret").test_client()


@pytest.fixture
def first(library):
    return library.list()[0]


@pytest.fixture
def own_copy(library, first, tmp_path):
    """The first recording, with its only file where a test may change it."""
    library.remove(first.path)
    library.ingest(path := shutil.copy(first.path, tmp_path / "copy.wav"))
    return path


@pytest.mark.parametrize("path", ["/", "/api/info", "/wrong/api/info", "/secre/", "/static/main.js", "/सा/"])
def test_nothing_is_served_without_the_token(client, path):
    assert client.get(path).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "music.example:8000"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://music.example"}, 403),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_may_label(client, library, first, headers, status):
    response = client.post(
        f"{API}/recordings/{first.recording}/label", json={"raga": "Kalyani"}, headers=headers
    )
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"
    assert len(library.list(labelled=True)) == (status == 200)


def test_the_catalogue_comes_in_pages_and_filtered(client, library):
    page = client.get(f"{API}/recordings?offset=4&limit=3").json
    assert (page["total"], [each["path"] for each in page["entries"]]) == (
        6,
        [e.path for e in library.list()[4:]],
    )
    assert client.get(f"{API}/recordings?search=low+voice&labelled=false").json["total"] == 3


@pytest.mark.parametrize(
    "route",
    [
        "recordings?limit=501",
        "recordings?offset=-1",
        "recordings?labelled=perhaps",
        "recordings?path=song.wav",
        "recordings/ID/contour?start_s=nan",
        "recordings/ID/contour?start_s=100",
        "recordings/ID/contour?max_points=0",
        "recordings/ID/query?top=many",
        "recordings/song.wav/query",
        "find?svaras=X+Y+Z",
    ],
)
def test_a_wrong_argument_is_explained(client, first, route):
    response = client.get(f"{API}/{route.replace('ID', first.recording)}")
    assert (response.status_code, bool(response.json["error"])) == (400, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ([], 400),
        ({}, 400),
        ({"raga": 3}, 400),
        ({"raga": "Todi", "end_s": "9"}, 400),
        ({"raga": "a" * 70_000}, 413),
    ],
)
def test_a_wrong_body_labels_nothing(client, library, first, body, status):
    assert client.post(f"{API}/recordings/{first.recording}/label", json=body).status_code == status
    assert not library.list(labelled=True)


def test_a_contour_is_cut_and_thinned_without_inventing_pitches(client, first):
    route = f"{API}/recordings/{first.recording}/contour"
    whole, part = client.get(route).json, client.get(f"{route}?start_s=10&end_s=20&max_points=100").json
    assert len(whole["cents"]) == 32 * 50
    assert part == {"start_s": 10, "hop_s": 0.1, "cents": whole["cents"][500:1000:5]}
    assert any(part["cents"])


def test_audio_is_served_whole_and_by_range(client, first):
    route = f"{API}/recordings/{first.recording}/audio"
    whole = client.get(route).data
    with wave.open(io.BytesIO(whole)) as reader:
        assert reader.getnframes() / reader.getframerate() == first.duration_s
    part = client.get(route, headers={"Range": "bytes=30-999"})
    assert (part.status_code, part.data) == (206, whole[30:1000])
    assert len(client.get(route, headers={"Range": f"bytes={len(whole) - 9}-"}).data) == 9
    assert client.get(route, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_audio_is_served_only_while_the_file_is_that_recording(client, library, first, own_copy, song):
    route = f"{API}/recordings/{first.recording}"
    os.utime(own_copy, (1, 1))
    assert client.head(f"{route}/audio").status_code == 200
    shutil.copy(song, own_copy)
    assert "other audio" in client.get(f"{route}/audio").json["error"]
    own_copy.unlink()
    assert "not there" in client.get(route).json["silent_because"]
    assert client.get(f"{route}/query").json["path"] == str(own_copy)
    assert client.post(f"{route}/label", json={"singer": "Asha"}).json["recordings"] == 1
    library.remove(own_copy)
    assert client.get(f"{route}/contour").status_code == client.get(f"{route}/audio").status_code == 409


def test_undo_takes_back_only_the_change_that_was_shown(client, library, first):
    ingest = client.get(f"{API}/undo").json
    assert client.post(f"{API}/undo", json={"operation": ingest["operation"]}).status_code == 409
    client.post(f"{API}/recordings/{first.recording}/label", json={"singer": "Asha"})
    shown = {"operation": client.get(f"{API}/undo").json["operation"]}
    Library(library.folder).label(first.path, raga="Kalyani")
    assert "Kalyani" in client.post(f"{API}/undo", json=shown).json["error"]
    library.undo()
    assert client.post(f"{API}/undo", json=shown).status_code == 200
    assert not library.list(labelled=True)


def test_a_change_is_refused_unless_the_labels_there_are_those_seen(client, library, first):
    route = f"{API}/recordings/{first.recording}"
    library.label(first.path, singer="Asha", start_s=10, end_s=20)

    def status(verb, seen, **body):
        return client.post(f"{route}/{verb}", json=body | {"seen": seen}).status_code

    assert status("label", [], singer="Bala") == status("clear", [], kind="singer") == 409
    assert (
        status("label", [["singer", "Asha", 10, 21]], singer="Bala")
        == status("label", [1], singer="Bala")
        == 409
    )
    assert len(library.history()) == 2
    assert status("label", [], raga="Kalyani") == status("label", [], singer="Bala", end_s=10) == 200
    assert status("clear", [["singer", "Asha", 10, 20]], kind="singer", start_s=10) == 200


def test_no_other_change_comes_between_the_check_and_the_commit(client, library, first, monkeypatch):
    other = Library(library.folder)
    rival = threading.Thread(target=other.label, args=[first.path], kwargs={"singer": "Bala"})

    def label_late(*targets, **options):
        rival.start()
        rival.join(0.5)
        return Library.label(library, *targets, **options)

    monkeypatch.setattr(library, "label", label_late)
    made = client.post(f"{API}/recordings/{first.recording}/label", json={"singer": "Asha", "seen": []}).json
    rival.join()
    assert (made["operation"], made["taken"], library.list()[0].singer) == (2, {}, "Bala")


def test_an_upload_is_answered_and_leaves_nothing(client, library, first, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with open(first.path, "rb") as file:  # noqa: PTH123
        answer = client.post(f"{API}/query?start_s=2&end_s=30", data=file.read()).json
    assert (answer["recording"], len(answer["contour"]["cents"])) == (first.recording, 28 * 50)
    refusal = client.post(f"{API}/query", data=b"no music here")
    assert (refusal.status_code, refusal.json["error"][:20]) == (409, "This file: not audio")
    assert (list(scratch.iterdir()), len(library.history())) == ([], 1)


def test_serve_explains_a_port_in_use_and_a_missing_library(library, vecraga, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = vecraga("serve", "--port", taken.getsockname()[1])
    assert (run.code, "cannot be used" in run.err) == (1, True)
    assert "no library" in vecraga("serve", "--index", tmp_path / "none").err


def test_every_ordinary_format_that_decodes_also_plays(corpus):
    played = 0
    for path in sorted((corpus / "formats").iterdir()):
        try:
            duration_s = len(decode(path)) / 16000
        except AudioError:
            continue
        with Playback(path, duration_s) as sound:
            assert len(sound.read()) - sound.seek(sound.size_bytes * 3 // 4) == len(sound.read()) > 0
        played += 1
    assert played >= 15


def test_a_change_of_nothing_has_no_operation_to_undo(client, library, first):
    library.label(first.path, tradition="carnatic")
    body = {"kind": "tradition", "start_s": 3, "end_s": 6}
    assert client.post(f"{API}/recordings/{first.recording}/clear", json=body).json["operation"] is None


def test_a_track_list_that_has_changed_is_neither_edited_nor_downloaded(client, library, first):
    route = f"{API}/recordings/{first.recording}"
    old = {"stamp": client.get(route).json["stamp"]}
    library.cut(first.path, at_s=[16])
    revision = library.revision()
    bodies = {
        "cut": {"at_s": 8},
        "clear-cuts": {},
        "items/1": {"fields": {"title": "One"}},
        "label": {"raga": "Kalyani", "end_s": 24},
    }
    for name, body in bodies.items():
        assert client.post(f"{route}/{name}", json=body | old).status_code == 409
    assert client.get(f"{route}/items/1/track", query_string=old).status_code == 409
    for fields in ({"title": 1}, {}, {"raga": "Todi"}, {" ": "x"}, ["title"]):
        assert client.post(f"{route}/items/1", json={"fields": fields}).status_code == 400
    assert client.get(f"{route}/items/3/track").status_code == 400
    assert client.get(f"{API}/export?format=tracks").status_code == 400
    assert library.revision() == revision

import numpy as np
import pytest

from vecraga import Library
from vecraga.errors import UsageError
from vecraga.operations import find
from vecraga.raga.phrase_alignment import end_costs, on_circle
from vecraga.raga.phrases import DIM, phrase_windows

TUNE = [0, 4, 2, 7, 9, 7, 4, 11, 12, 7]


def sing(semitones, note_s=0.3):
    notes = np.repeat(100.0 * np.array(semitones), round(note_s * 50))
    return np.convolve(np.pad(notes, 1, "edge"), np.ones(3) / 3, "valid")


def write_track(path, tonic_hz, *phrases):
    """Improvisation, with a phrase at 20 s, 40 s and so on."""
    random = np.random.default_rng(round(tonic_hz))
    cents = sing(random.choice([0, 2, 4, 5, 7, 9, 11], 300), 0.24)[:3000]
    for number, phrase in enumerate(phrases, start=1):
        cents[1000 * number - 20 : 1000 * number + len(phrase) + 20] = np.nan
        cents[1000 * number : 1000 * number + len(phrase)] = phrase
    hz = np.nan_to_num(tonic_hz * 2 ** (cents / 1200))
    np.savetxt(path, np.column_stack([np.arange(len(hz)) * 0.02, hz]), "%.3f", "\t")
    path.with_suffix(".tonic").write_text(f"{tonic_hz}\n")


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks").resolve()
    write_track(folder / "own.pitch", 140, sing(TUNE), sing(TUNE))
    write_track(folder / "fast.pitch", 203, sing(TUNE, 0.22))
    write_track(folder / "slow.pitch", 118, sing(TUNE, 0.42))
    write_track(folder / "none.pitch", 160)
    library = Library(folder / "library")
    assert library.ingest(folder, workers=1).added == 4
    return library


def places(matches):
    return {(match.path.rsplit(".")[-2][-4:].strip("/\\"), round(match.start_s)) for match in matches}


@pytest.fixture(params=["everywhere", "scanned", "shortlist"])
def either_way(request, monkeypatch):
    if request.param != "everywhere":
        monkeypatch.setattr(find, "TRANSCRIBED_S", 200)
    if request.param == "shortlist":
        monkeypatch.setattr(find, "SCANNED_CELLS", 0)


def test_finds_other_keys_and_tempi_but_not_its_own_span(tracks, either_way):
    found = tracks.find(tracks.folder.parent / "own.pitch", start_s=20, end_s=23)
    assert places(found[:3]) == {("own", 40), ("fast", 20), ("slow", 20)}
    assert ("own", 20) not in places(found)
    assert found[2].similarity > 0.8 and all(match.similarity < 0.7 for match in found[3:])
    fast, slow = (next(m for m in found if name in m.path[-10:]) for name in ("fast", "slow"))
    assert fast.shift_cents == pytest.approx(1200 * np.log2(203 / 140), abs=25)
    assert slow.shift_cents == pytest.approx(1200 * np.log2(118 / 140), abs=25)
    assert (fast.tempo, slow.tempo) == pytest.approx((1.36, 0.71), rel=0.12)


@pytest.mark.parametrize(
    "svaras", ["S G R P D P G N S' P", "S G3 R2 P D2 P G3 N3 S' P", "Sa Ga Re Pa Dha Pa Ga Ni Sa' Pa"]
)
def test_typed_svaras(tracks, either_way, svaras):
    assert places(tracks.find(svaras=svaras)[:4]) == {("own", 20), ("own", 40), ("fast", 20), ("slow", 20)}


def test_typed_svaras_count_from_sa(tracks, either_way):
    a_fifth_up = "P N D R' G' R' N M' P' R'"
    assert all(match.similarity < 0.85 for match in tracks.find(svaras=a_fifth_up))


def test_a_phrase_shorter_than_a_window(tracks, either_way):
    found = tracks.find(tracks.folder.parent / "own.pitch", start_s=21.5, end_s=23)
    assert found[0].path.endswith("own.pitch") and found[0].start_s == pytest.approx(41.5, abs=0.3)


def test_within(tracks):
    found = tracks.find(svaras="S G R P D P G N S' P", within=tracks.folder.parent / "slow.pitch")
    assert {match.path for match in found} == {str(tracks.folder.parent / "slow.pitch")}


def test_a_rest_has_no_match(tracks):
    assert tracks.find(tracks.folder.parent / "own.pitch", start_s=22.9, end_s=23.45) == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"svaras": "S R"},
        {"svaras": "S X G"},
        {"svaras": "S R G", "start_s": 1},
        {"svaras": "S R G", "top": 0},
    ],
)
def test_wrong_requests(tracks, options):
    with pytest.raises(UsageError):
        tracks.find(**options)


def test_a_whole_recording_is_no_phrase(tracks):
    with pytest.raises(UsageError, match="--start"):
        tracks.find(tracks.folder.parent / "own.pitch")


def test_a_clip_played_faster_and_higher_is_found_in_audio(library, music, vecraga, tmp_path):
    from vecraga.audio.decode import decode
    from vecraga.audio.wav import write_wav

    source = music / "Low voice" / "Kalyani.wav"
    samples = decode(source)[10 * 16000 : 15 * 16000]
    write_wav(
        tmp_path / "clip.wav", np.interp(np.arange(0, len(samples), 1.2), np.arange(len(samples)), samples)
    )
    best = vecraga("find", tmp_path / "clip.wav", "--json").json[0]
    assert best["path"] == str(source)
    assert (best["start_s"], best["end_s"]) == pytest.approx((10, 15), abs=0.6)
    assert best["shift_cents"] == pytest.approx(-316, abs=30)
    assert "Kalyani.wav" in vecraga("find", tmp_path / "clip.wav", "--top", 1).out


def test_alignment_equals_the_plain_recurrence():
    random = np.random.default_rng(0)
    query, target = random.integers(0, 8, 9) * 75, random.integers(0, 8, 30) * 75
    totals = [np.inf, 0] + [0] * len(target)
    for pitch in query:
        totals = [np.inf] * 2 + [
            min(abs(pitch - cents), 150) + min(totals[at] + 75, totals[at + 1], totals[at + 2] + 75)
            for at, cents in enumerate(target)
        ]
    costs = end_costs(on_circle(query), on_circle(target + 1200)[:, None], 75)[:, 0]
    assert costs == pytest.approx(np.array(totals[2:]) / len(query), abs=5)


@pytest.mark.parametrize("frames", [0, 1, 30, 500])
def test_windows_cover_any_contour(frames):
    spans, vectors = phrase_windows(np.full(frames, 3000, np.int16))
    assert vectors.shape == (len(spans), DIM)
    assert not frames or spans[-1, 1] >= frames * 0.02 - 1e-9
    assert len(phrase_windows(np.zeros(frames, np.int16))[0]) == 0


def test_talk_is_no_match_and_takes_no_place_in_the_list(tracks, either_way):
    folder = tracks.folder.parent
    tracks.label(folder / "fast.pitch", content="speech")
    found = tracks.find(folder / "own.pitch", start_s=20, end_s=23, top=2)
    tracks.undo()
    assert places(found) == {("own", 40), ("slow", 20)}

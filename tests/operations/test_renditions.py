import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from raga_contours import KALYANI, MAYAMALAVAGAULA, rest, sing

from vecraga import Library
from vecraga.operations.compositions import group_linked
from vecraga.raga import renditions
from vecraga.raga.contour import HOP_S, cents_to_hz, hz_to_cents
from vecraga.results import Rendition
from vecraga.state.renditions import suggest_title


def rendition(piece, svaras, *, tonic_hz=146.8, tempo=1.0, seed):
    """An improvised opening, then the piece with an uneven tempo and intonation."""
    composer, rng = np.random.default_rng(piece), np.random.default_rng(seed)
    notes = composer.choice([*(hz_to_cents(tonic_hz) + 100 * np.array([0, 0, 7, 12, *svaras])), 0], 300)
    melody = np.repeat(notes, composer.choice([10, 20, 40], 300))[:5000]
    frames = np.cumsum(np.repeat(tempo * rng.uniform(0.85, 1.15, 200), 50)).astype(int)
    sung = melody[frames[frames < len(melody)]]
    sung = (sung + np.resize(np.repeat(rng.integers(-15, 15, 400), 20), len(sung))) * (sung > 0)
    return np.concatenate([sing(svaras, 20, tonic_hz=tonic_hz, seed=seed), sung])


def write_track(path, cents):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(
        path, np.column_stack([np.arange(len(cents)) * HOP_S, cents_to_hz(cents) * (cents > 0)]), "%.2f"
    )
    return path


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renditions").resolve()
    tape = [rendition(3, MAYAMALAVAGAULA, seed=13), rest(2), rendition(1, KALYANI, tempo=0.85, seed=14)]
    contours = {
        "first": rendition(1, KALYANI, seed=11),
        "other": rendition(2, KALYANI, seed=12),
        "tape": np.concatenate(tape),
    }
    for name, cents in contours.items():
        write_track(folder / "tracks" / f"{name}.pitch", cents)
    Library(folder / "library").ingest(folder / "tracks", pitch_tracks=True, workers=1)
    return folder


@pytest.fixture
def pieces(stored, tmp_path):
    return Library(shutil.copytree(stored / "library", tmp_path / "indexes"))


def give_title(vecraga, path, tmp_path):
    (sheet := tmp_path / "titles.csv").write_text(f"path,title,raga\n{path},Vanajakshi,Kalyani\n")
    assert vecraga("label", "--from", sheet).code == 0


def test_another_key_and_tempo_is_found_within_a_tape_and_gets_the_title(pieces, stored, vecraga, tmp_path):
    first, tape = stored / "tracks/first.pitch", stored / "tracks/tape.pitch"
    new = write_track(tmp_path / "new.pitch", rendition(1, KALYANI, tonic_hz=196, tempo=1.15, seed=15))
    give_title(vecraga, first, tmp_path)
    (answer,) = vecraga("query", new, "--json").json
    likely = {each["path"]: each for each in answer["renditions"] if each["similarity"] >= 0.5}
    assert likely.keys() == {str(first), str(tape)}
    assert likely[str(tape)]["start_s"] == pytest.approx(121, abs=12)
    assert not any(each["same_audio"] for each in answer["renditions"])
    assert "Suggested title: Vanajakshi, in Kalyani" in vecraga("query", new).out
    assert [item.suggested_title and item.suggested_title.path for item in pieces.query(tape).items] == [
        None,
        str(first),
    ]
    assert pieces.query(stored / "tracks/other.pitch").items[0].suggested_title is None


def test_an_excerpt_is_the_same_audio(pieces, stored, tmp_path):
    excerpt = write_track(tmp_path / "excerpt.pitch", rendition(1, KALYANI, seed=11)[1234:3700])
    best, *others = pieces.query(excerpt).renditions
    assert (best.path, best.same_audio) == (str(stored / "tracks/first.pitch"), True)
    assert not any(each.same_audio for each in others)


def test_discover_groups_renditions_under_their_title(pieces, stored, vecraga, tmp_path):
    give_title(vecraga, stored / "tracks/first.pitch", tmp_path)
    found = pieces.discover(of="composition")
    (group,) = found.clusters
    assert (group.nearest, group.size, len(found.ungrouped)) == ("Vanajakshi", 2, 2)
    assert not pieces.groups().clusters[0].outdated
    assert "share a composition" in vecraga("label", f"group:{group.id}", "--singer", "Someone").err
    assert vecraga("label", f"group:{group.id}", "--raga", "Kalyani", "--set", "title=Vanajakshi").code == 0
    assert [each.items[0].raga.value for each in pieces.list(search="Vanajakshi")] == ["Kalyani"] * 2
    assert "do not apply" in vecraga("discover", "--of", "composition", "--k", 3).err


def test_a_library_without_the_index_gets_it_from_its_contours(pieces, stored, monkeypatch):
    monkeypatch.setattr(renditions, "VERSION", "newer")
    found = Library(pieces.folder).query(stored / "tracks/first.pitch").renditions
    assert found[0].path == str(stored / "tracks/tape.pitch")


def test_a_title_needs_a_likely_rendition_in_the_right_raga():
    close = Rendition("a", 0, 9, 0.95, False, "Vatapi", None, 0, 9, "a")
    respelt = replace(close, similarity=0.6, title="vatapi", raga="Hamsadhvani")
    doubtful = [replace(close, similarity=0.6, title="Other", raga="Todi")] * 2
    suggested = suggest_title([*doubtful, respelt, close])
    assert (suggested.title, suggested.raga) == ("Vatapi", "Hamsadhvani")
    assert suggest_title(doubtful, "Kalyani") is None
    assert suggest_title([replace(close, similarity=0.4), replace(close, title=None)]) is None


def test_one_false_match_does_not_join_two_compositions():
    links = dict.fromkeys(map(tuple, ["ab", "bc", "ac", "xy"]), 0.9) | {("c", "x"): 0.6, ("a", "z"): 0.4}
    assert group_linked(links) == [["a", "b", "c"], ["x", "y"]]


def test_one_performance_in_two_files_is_no_group(pieces, tmp_path):
    pieces.ingest(write_track(tmp_path / "excerpt.pitch", rendition(2, KALYANI, seed=12)[500:]), workers=1)
    assert [each.kind for each in pieces.duplicates()] == ["excerpt"]
    (group,) = pieces.discover(of="composition").clusters
    assert sorted(Path(each.path).stem for each in group.recordings) == ["first", "tape"]


def test_one_singers_outlines_of_two_ragas_are_no_renditions(corpus, tmp_path, in_process):
    library = Library(tmp_path / "outlines")
    library.ingest([corpus / f"audio/chalan/{raga}.opus" for raga in ("bhupali", "yaman")])
    (match,) = library.query(corpus / "audio/chalan/bhupali.opus").renditions
    assert match.similarity < 0.25

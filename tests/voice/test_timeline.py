from itertools import pairwise, product

import numpy as np
import pytest

from vecraga.audio.spans import Span
from vecraga.learning.content import ContentAdapter
from vecraga.learning.timbres import Timbres
from vecraga.numerics import viterbi
from vecraga.voice.embedding import voice_windows
from vecraga.voice.timeline import CONTENTS, FEATURES, INSTRUMENTAL, SILENCE, SPEECH, VOCAL, Segment, segments

ROWS = {
    "v": [250, 5, 0, 0],
    "i": [5, 250, 0, 0],
    "s": [5, 0, 250, 0],
    "_": [0, 0, 0, 255],
    "?": [60, 5, 190, 0],
    "f": [220, 35, 0, 0],
    "~": [140, 115, 0, 0],
}


def content(text):
    """One letter per half second."""
    return np.array([ROWS[letter] for letter in text], np.uint8).reshape(-1, 4)


def drawn(text):
    return [(*segment.span, segment.content) for segment in segments(content(text), len(text) / 2)]


def test_best_path_is_the_best_of_all_paths():
    random = np.random.default_rng(0)
    for _ in range(20):
        scores, costs = random.normal(size=(5, 3)), random.uniform(0, 2, 5)

        def worth(path, scores=scores, costs=costs):
            return scores[range(5), path].sum() - costs[1:] @ (np.diff(path) != 0)

        assert worth(viterbi(scores, costs)) == pytest.approx(max(map(worth, product(range(3), repeat=5))))


def test_a_breath_does_not_end_a_segment_but_a_rest_does():
    assert drawn("vvvv_vvvviiiivv") == [(0, 4.5, "vocal"), (4.5, 6.5, "instrumental"), (6.5, 7.5, "vocal")]


def test_a_flicker_makes_no_segment():
    assert drawn("iiii~iiii") == [(0, 4.5, "instrumental")]


def test_a_speechlike_phrase_between_pauses_in_an_alap_is_sung():
    assert "speech" not in {content for *_, content in drawn("vvvvvv____??????____vvvvvv")}


def test_an_announcement_is_speech():
    found = drawn("s" * 12 + "___" + "v" * 12)
    assert found == [(0, 6, "speech"), (6, 7.5, "silence"), (7.5, 13.5, "vocal")]


@pytest.mark.parametrize(("text", "duration_s"), [("v", 0.001), ("vvvii", 2.2), ("vvvii", 2.6), ("", 0.2)])
def test_segments_cover_the_file(text, duration_s):
    found = segments(content(text), duration_s)
    assert (found[0].span.start_s, found[-1].span.end_s) == (0, duration_s)
    assert all(a.span.end_s == b.span.start_s for a, b in pairwise(found))


def timeline(*parts):
    edges_s = [0, *(end_s for end_s, _ in parts)]
    return [Segment(Span(*span), name) for span, (_, name) in zip(pairwise(edges_s), parts, strict=True)]


def test_windows_pool_only_what_is_sung():
    parts = timeline((20, "speech"), (27.5, "vocal"), (45, "instrumental"), (53, "vocal"))
    spans, vectors = voice_windows(np.eye(11, dtype=np.float16), parts)
    assert spans == [(15, 30), (38, 53)]
    assert vectors[0] == pytest.approx(np.array([0, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0]) / np.sqrt(5))
    assert vectors[1] == pytest.approx(np.array([0] * 9 + [5, 3]) / np.sqrt(34))


def test_a_little_singing_still_gets_a_window_and_none_gets_none():
    statistics = np.ones((12, 4), np.float16)
    assert voice_windows(statistics, timeline((31, "silence"), (33, "vocal"), (60, "silence")))[0] == [
        (30, 45)
    ]
    assert voice_windows(statistics[:1], timeline((1.2, "vocal")))[0] == [(0, 1.2)]
    assert voice_windows(statistics, timeline((60, "instrumental")))[1].shape == (0, 4)


def sound(seed, frames=60):
    """The features of one kind of sound."""
    centre = np.random.default_rng(seed).uniform(-90, 90, FEATURES)
    return (centre + np.random.default_rng(frames).normal(0, 8, (frames, FEATURES))).astype(np.int8)


def test_labels_correct_the_same_sound_elsewhere_and_no_other():
    flute, singer = 1, 2
    adapter = ContentAdapter.fit(content("f" * 60), sound(flute), np.full(60, INSTRUMENTAL))
    adapter = ContentAdapter.from_arrays(adapter.to_arrays())
    features = content("f" * 39 + "_")
    assert adapter.apply(features, sound(flute, 40)).argmax(axis=1).tolist() == [INSTRUMENTAL] * 39 + [
        SILENCE
    ]
    assert adapter.apply(content("v" * 39 + "_"), sound(singer, 40))[:39, VOCAL].min() > 240


@pytest.mark.parametrize("label", [SPEECH, INSTRUMENTAL])
@pytest.mark.parametrize("frames", [4, 60])
def test_a_span_that_runs_into_the_singing_leaves_other_singing_sung(label, frames):
    adapter = ContentAdapter.fit(content("v" * frames), sound(1, frames), np.full(frames, label))
    assert set(adapter.apply(content("v" * 40), sound(1, 40)).argmax(axis=1)) == {VOCAL}


@pytest.mark.parametrize("frames", [0, 30])
def test_no_labels_or_agreeing_labels_change_nothing(frames):
    adapter = ContentAdapter.fit(
        content("v" * frames), sound(1, frames), np.full(frames, CONTENTS.index("vocal"))
    )
    assert np.array_equal(adapter.apply(content("vi~"), sound(1, 3)), content("vi~"))


def timbre(seed, rows):
    return np.random.default_rng(seed).normal(size=512) + np.random.default_rng([seed, rows]).normal(
        size=(rows, 512)
    )


def test_a_labelled_instrument_that_surely_seems_to_sing_is_known_by_its_timbre():
    sarangi, singer = 1, 2
    timbres = Timbres.fit([(content("v" * 40), timbre(sarangi, 4), np.full(40, INSTRUMENTAL))])
    corrected = timbres.apply(content("v" * 60), np.vstack([timbre(sarangi, 3), timbre(singer, 3)]))
    assert corrected.argmax(axis=1).tolist() == [INSTRUMENTAL] * 30 + [VOCAL] * 30


@pytest.mark.parametrize("labelled", ["v" * 10, "i" * 40 + "v" * 20])
def test_a_loose_label_on_an_interlude_does_not_make_the_singer_an_instrument(labelled):
    timbres = Timbres.fit([(content(labelled), timbre(2, 6), np.full(len(labelled), INSTRUMENTAL))])
    assert set(timbres.apply(content("v" * 30), timbre(2, 3)).argmax(axis=1)) == {VOCAL}

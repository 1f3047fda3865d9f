from itertools import pairwise

import numpy as np
import pytest
from raga_contours import KALYANI, MAYAMALAVAGAULA, MOHANAM, no_drone, rest, sing

from vecraga.audio.spans import Span
from vecraga.raga import tonic
from vecraga.raga.contour import class_interval
from vecraga.raga.embedding import DIM, embed
from vecraga.raga.fingerprint import SAME_PERFORMANCE, Fingerprints, fingerprint, was_fitted_on
from vecraga.raga.items import find_items
from vecraga.raga.rests import Sound
from vecraga.raga.tonic import TonicCandidate


def cents_apart(one_hz, other_hz):
    return abs(class_interval(1200 * np.log2(one_hz / other_hz)))


def items_of(*parts, **options):
    cents = np.concatenate(parts)
    items = find_items(cents, no_drone(cents), **options)
    assert items[0].span.start_s == 0
    assert items[-1].span.end_s == pytest.approx(len(cents) / 50)
    assert all(one.span.end_s == other.span.start_s for one, other in pairwise(items))
    return items


def test_a_song_is_one_item_whose_windows_reach_its_end():
    (item,) = items_of(sing(KALYANI, 200))
    assert cents_apart(item.tonic_hz, 146.8) < 20
    assert item.windows[-1].end_s == item.span.end_s
    assert item.window_vectors.shape == (7, DIM)
    assert np.linalg.norm(item.window_vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_vectors_follow_the_raga_and_not_the_key_or_octave():
    def vector(svaras, sung_hz, given_hz, seed):
        return embed(sing(svaras, 60, tonic_hz=sung_hz, seed=seed), given_hz, [Span(0, 60)])[0]

    mohanam = vector(MOHANAM, 146.8, 146.8, 0)
    assert mohanam @ vector(MOHANAM, 293.6, 146.8, 0) > 0.99
    assert mohanam @ vector(MOHANAM, 207, 207, 1) > 0.8 > mohanam @ vector(KALYANI, 146.8, 146.8, 0)


def test_a_ragamalika_is_cut_where_the_raga_changes():
    items = items_of(sing(MOHANAM, 93), sing(MAYAMALAVAGAULA, 71), sing(KALYANI, 120))
    assert [item.span.start_s for item in items] == pytest.approx([0, 93, 164], abs=12)


def test_a_cut_lies_in_the_pause_and_short_pieces_keep_their_own_tonics():
    parts = sing(MOHANAM, 40), rest(4), sing(KALYANI, 20, tonic_hz=170), rest(4), sing(MAYAMALAVAGAULA, 50)
    items = items_of(*parts, sound=Sound(silences=[Span(40, 44), Span(64, 68)]))
    assert [item.span.start_s for item in items] == pytest.approx([0, 42, 66], abs=0.5)
    assert max(map(cents_apart, [item.tonic_hz for item in items], [146.8, 170, 146.8], strict=False)) < 20


def test_a_cut_lies_where_only_the_drone_is_plucked():
    plucks = np.tile(np.repeat([2900, 3600, 0], [40, 40, 20]), 5).astype(np.int16)
    _, second = items_of(
        sing(MOHANAM, 40), plucks, sing(MAYAMALAVAGAULA, 40), sound=Sound(lulls=[Span(40, 50)])
    )
    assert second.span.start_s == pytest.approx(45, abs=0.5)


def test_an_announcement_goes_with_the_next_piece():
    sound = Sound(silences=[Span(40, 46)], speech=[Span(46, 70)])
    _, second = items_of(sing(MOHANAM, 40), rest(32), sing(MAYAMALAVAGAULA, 40), sound=sound)
    assert second.span.start_s == pytest.approx(45, abs=0.5)


def test_applause_within_a_raga_is_no_cut_unless_the_singer_and_the_drone_change():
    cents = np.concatenate([sing(KALYANI, 296), rest(8), sing(KALYANI, 296, seed=1)])
    drone, pause, voices = no_drone(cents), [Span(296, 304)], np.eye(2)
    assert len(find_items(cents, drone, sound=Sound(pause))) == 1
    drone[:10, 100:700:50], drone[10:, 120:700:50] = 20, 20
    others = Sound(pause, voices=[(Span(0, 15), voices[0]), (Span(400, 415), voices[1])])
    assert len(find_items(cents, drone, sound=others, tonics=[(Span(0, 600), 146.8)])) == 2


def test_a_long_gap_is_cut_beside_the_music():
    _, gap, _ = items_of(sing(MOHANAM, 43), rest(93), sing(KALYANI, 40))
    assert gap.span == pytest.approx((44, 135), abs=1)


def test_a_change_of_tonic_is_followed():
    first, second = items_of(sing(MAYAMALAVAGAULA, 200), sing(MAYAMALAVAGAULA, 200, tonic_hz=170, seed=1))
    assert second.span.start_s == pytest.approx(200, abs=10)
    assert cents_apart(first.tonic_hz, 146.8) < 20
    assert cents_apart(second.tonic_hz, 170) < 20


@pytest.mark.parametrize(
    "cents",
    [
        rest(0),
        rest(0.02),
        rest(100),
        rest(40) + 2900,
        np.tile(np.repeat([2900, 3600, 4100, 0], 40), 20),
        np.tile(np.repeat([2900, 3600, 4486, 0], 40), 20),
    ],
    ids=["nothing", "one frame", "silence", "one tone", "Sa and Pa", "a tanpura"],
)
def test_no_melody_gets_no_tonic_or_vector(cents):
    (item,) = items_of(cents.astype(np.int16))
    assert (item.tonic_hz, item.vector, item.window_vectors.shape) == (None, None, (0, DIM))


def test_a_long_drum_solo_is_an_item_without_a_raga():
    drum = np.tile(np.repeat([2900, 0], 10), 300).astype(np.int16)
    items = items_of(sing(KALYANI, 60), drum, sing(KALYANI, 60, seed=1))
    assert [item.vector is None for item in items] == [False, True, False]


def test_a_short_clip_counts_and_added_silence_changes_little():
    (alone,), (padded,) = items_of(sing(KALYANI, 8)), items_of(rest(20), sing(KALYANI, 8), rest(31))
    assert alone.tonic_hz == pytest.approx(padded.tonic_hz, rel=0.002)
    assert alone.vector @ padded.vector > 0.95


def test_a_corrected_tonic_holds_for_its_span_and_the_latest_wins():
    items = items_of(sing(KALYANI, 100), tonics=[(Span(0, np.inf), 220.0), (Span(40, 99), 110.0)])
    assert [(item.span.start_s, item.tonic_hz, item.tonic_probability) for item in items] == [
        (0, 220, 1),
        (40, 110, 1),
    ]


def test_the_raga_settles_a_doubtful_tonic(monkeypatch):
    doubtful = [TonicCandidate(146.8 * 2 ** (4 / 12), 0.6), TonicCandidate(146.8, 0.4)]
    monkeypatch.setattr(tonic, "tonic_candidates", lambda *_, top: doubtful)
    assert items_of(sing(MAYAMALAVAGAULA, 60))[0].tonic_hz == 146.8


def test_a_tonic_still_in_doubt_shows_its_runner_up(monkeypatch):
    doubtful = [TonicCandidate(146.8, 0.5), TonicCandidate(147.0, 0.5)]
    monkeypatch.setattr(tonic, "tonic_candidates", lambda *_, top: doubtful)
    (item,) = items_of(sing(KALYANI, 60))
    assert {item.tonic_hz, item.runner_up_hz} == {146.8, 147.0}
    assert item.runner_up_vector.shape == (DIM,)


def test_a_fingerprint_finds_a_noisy_excerpt_but_not_another_performance():
    known_contour = sing(KALYANI, 300)
    known = Fingerprints(fingerprint(known_contour))
    excerpt = known_contour[4007:8000] + np.random.default_rng(0).integers(-20, 20, 3993) * (
        known_contour[4007:8000] > 0
    )
    assert known.likeness(excerpt) >= SAME_PERFORMANCE > known.likeness(sing(KALYANI, 80, seed=1))
    assert not was_fitted_on(known_contour)
    assert not was_fitted_on(rest(0))


def test_the_shipped_model_knows_its_training_tracks(corpus):
    from training.corpus import tracks

    assert was_fitted_on(tracks()[20].cents[1010:9000])

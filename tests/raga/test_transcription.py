import numpy as np
import pytest
from raga_contours import KALYANI, MOHANAM, rest, sing

from vecraga.audio.spans import Span
from vecraga.raga.catalogue import by_key, ragas
from vecraga.raga.clues import find_clues
from vecraga.raga.contour import HOP_S
from vecraga.raga.evidence import DIM, Evidence, gather_evidence
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import own_turns, pitch_classes
from vecraga.raga.svara_model import STEP_S, SvaraSteps, svara_steps
from vecraga.raga.svara_search import find_svaras
from vecraga.raga.traits import LEARNED_TRAITS, traits_of
from vecraga.raga.transcription import SungNote, split_phrases, transcribe, transcribe_span

SA_HZ, SA_CENTS = 110.0, 2400


def plain(semitones, note_s=0.5):
    notes = np.repeat(SA_CENTS + 100.0 * np.array(semitones), round(note_s / HOP_S))
    return np.convolve(np.pad(notes, 1, "edge"), np.ones(3) / 3, "valid").astype(np.int16)


def sure_of(svaras):
    """Steps on which the model has no doubt. None is a rest."""
    cents = np.array([np.nan if svara is None else 100.0 * svara for svara in svaras])
    chances = np.eye(12)[[(svara or 0) % 12 for svara in svaras]]
    return SvaraSteps(cents, chances, np.zeros(12), np.zeros(LEARNED_TRAITS))


@pytest.mark.parametrize("number", [0, 14, 35, 36, 50, 71])
def test_a_plain_scale_is_written_down_with_its_octaves_and_times(number):
    raga = ragas()[number]
    tune = [0, raga.ascent[-2] - 12, *raga.ascent, *raga.descent[1:]]
    cents = np.concatenate([rest(6), plain(tune), rest(1)])  # across the join of two chunks
    notes = transcribe_span(cents, SA_HZ, Span(1, len(cents) * HOP_S))
    assert [note.semitone for note in notes] == tune
    assert [note.span.start_s for note in notes] == pytest.approx(6 + 0.5 * np.arange(len(tune)), abs=0.15)


def test_a_shaken_svara_is_one_note():
    shake = SA_CENTS + 300 + 90 * np.sin(2 * np.pi * 4 * np.arange(50) * HOP_S)
    cents = np.concatenate([plain([0, 2]), shake, plain([5, 7, 5]), shake, plain([2, 0])]).astype(np.int16)
    assert [note.semitone for note in transcribe(svara_steps(cents, SA_HZ))] == [0, 2, 3, 5, 7, 5, 3, 2, 0]


@pytest.mark.parametrize("frames", [0, 1, 519, 520, 521, 3001])
def test_silence_of_any_length_has_steps_but_no_notes_and_no_evidence(frames):
    cents = np.zeros(frames, np.int16)
    steps = svara_steps(cents, SA_HZ)
    assert steps.chances.shape == ((frames + 1) // 2, 12)
    assert transcribe(steps) == []
    assert find_svaras(steps, [0, 2, 4], top=3) == []
    assert gather_evidence(cents, SA_HZ, Span(0, frames * HOP_S)).tolist() == [0] * DIM


@pytest.mark.parametrize("note_s", [0.3, 0.5, 0.8])
def test_plain_scales_are_written_and_found_without_an_error(note_s):
    for raga in ragas()[::12]:
        scale = [*raga.ascent, *raga.descent]
        steps = svara_steps(plain(scale, note_s), SA_HZ)
        assert pitch_classes([note.semitone for note in transcribe(steps)]) == pitch_classes(scale), raga.name
        assert find_svaras(steps, raga.ascent, top=1)[0][1] > 0.9, raga.name


def test_the_raga_settles_a_doubtful_svara_but_not_a_clear_one():
    steps = sure_of([3] * 10 + [6] * 10)
    steps.cents[:10], steps.chances[:10, 3:5] = 340, (0.6, 0.4)
    assert [note.semitone for note in transcribe(steps)] == [3, 6]
    assert [note.semitone for note in transcribe(steps, scale=MOHANAM)] == [4, 6]


def test_a_quick_note_shows_beside_a_svara_that_fills_the_passage():
    steps = sure_of([0] * 200 + [-1] * 3 + [0] * 200)
    steps.chances[200:203, [0, 11]] = 0.5
    assert [note.semitone for note in transcribe(steps)] == [0, -1, 0]


def test_a_consonant_does_not_split_a_note_and_a_rest_does():
    notes = transcribe(sure_of([7] * 5 + [None] * 2 + [7] * 5 + [None] * 10 + [7] * 5))
    assert np.array([note.span for note in notes]) / STEP_S == pytest.approx(np.array([[0, 12], [22, 27]]))


def test_phrases_end_at_breaths_and_after_a_long_note():
    assert split_phrases([]) == []
    assert split_phrases([Span(0, 1), Span(1.1, 2), Span(3, 4)]) == [slice(0, 2), slice(2, 3)]
    edges = np.cumsum([0] + [0.2] * 14 + [1] + [0.2] * 15)
    assert split_phrases(list(map(Span, edges[:-1], edges[1:], strict=True))) == [slice(0, 15), slice(15, 30)]


def test_typed_svaras_are_found_at_any_tempo_and_a_wrong_svara_ranks_lower():
    tune = [0, 4, 2, 7]
    sung = [np.repeat(tune, 5), [9] * 20, np.repeat([0, 4, 11, 7], 6), [9] * 20, np.repeat(tune, 10), [9] * 5]
    found = find_svaras(sure_of(np.concatenate(sung).tolist()), tune, top=3)
    assert sorted(tuple(np.round(np.array(span) / STEP_S)) for span, _ in found[:2]) == [(0, 20), (84, 124)]
    assert [similarity for _, similarity in found[:2]] == pytest.approx([1, 1])
    assert all(similarity < 0.8 for _, similarity in found[2:])


@pytest.mark.parametrize("scale", [MOHANAM, KALYANI])
def test_the_evidence_has_the_svaras_that_were_sung(scale):
    heard = Evidence.of(gather_evidence(sing(scale, 60), 146.8, Span(0, 60)))
    assert (
        tuple(np.flatnonzero(heard.sung > 0.02)) == tuple(np.flatnonzero(heard.in_raga_log_odds > 0)) == scale
    )
    voted_for = max(ragas(), key=lambda raga: traits_of(raga) @ heard.votes + np.log(raga.prior))
    assert scale_of(voted_for).svaras == set(scale)


@pytest.mark.parametrize("tonic_hz", [SA_HZ / 2, SA_HZ, 2 * SA_HZ])
def test_only_a_second_sa_counts_against_a_raga_that_stays_below_the_upper_one(tonic_hz):
    def vote(key):
        cents = plain([*by_key(key).ascent, *by_key(key).descent] * 4)
        return Evidence.of(gather_evidence(cents, tonic_hz, Span(0, 40))).votes[LEARNED_TRAITS]

    assert vote("carnatic/mayamalavagaula") < -5
    assert vote("carnatic/nadanamakriya") == 0


@pytest.mark.parametrize(
    ("tune", "expected"), [([0, 11, 12], [("S'", (Span(2, 3),))]), ([0, 11, 0], []), ([12, 23, 12], [])]
)
def test_the_upper_sa_is_a_clue_beside_the_middle_one(tune, expected):
    whole, limited = by_key("carnatic/mayamalavagaula"), by_key("carnatic/nadanamakriya")
    notes = [SungNote(Span(time_s, time_s + 1), svara) for time_s, svara in enumerate(tune)]
    for raga, rival in ((whole, limited), (limited, whole)):
        clues = find_clues(raga, rival, notes, np.zeros(12))
        assert [(clue.svaras, clue.times) for clue in clues] == expected
        assert all(clue.supports == (raga is whole) for clue in clues)


def test_clues_say_which_svaras_were_sung_and_when():
    mohanam, hamsadhwani = by_key("carnatic/mohanam"), by_key("carnatic/hamsadhwani")
    notes = [SungNote(Span(0, 1), 7), SungNote(Span(1, 3), -3), SungNote(Span(3, 4), 0)]
    shares = np.bincount([7, 9, 9, 0], minlength=12) / 4
    clues = find_clues(mohanam, hamsadhwani, notes, shares)
    assert [(each.svaras, each.heard, each.supports, each.times) for each in clues] == [
        ("D2", True, True, (Span(1, 3),)),
        ("N3", False, True, ()),
    ]
    assert not any(each.supports for each in find_clues(hamsadhwani, mohanam, notes, shares))


def test_a_rival_from_the_other_tradition_is_spelled_as_the_candidate_is():
    clues = find_clues(by_key("carnatic/mohanam"), by_key("hindustani/durga"), [], np.zeros(12))
    assert {clue.svaras for clue in clues} == {"G3", "M1"}


def test_a_repeated_turn_parts_ragas_of_the_same_svaras():
    sahana, harikambhoji = by_key("carnatic/sahana"), by_key("carnatic/harikambhoji")
    assert (4, 5, 2) in own_turns(sahana, harikambhoji)
    notes = [SungNote(Span(time_s, time_s + 1), svara) for time_s, svara in enumerate([4, 5, 2, 4, 5, 2])]
    clue = find_clues(sahana, harikambhoji, notes, np.zeros(12))[0]
    assert (clue.svaras, clue.supports, clue.times) == ("G3 M1 R2", True, (Span(0, 3), Span(3, 6)))


def test_pitch_classes_drop_octaves_and_repeats():
    assert pitch_classes([-1, 11, 12, 0, 2]) == (11, 0, 2)

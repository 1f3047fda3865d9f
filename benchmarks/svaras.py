"""Transcription: edits per true svara, by pitch class, with repeats merged on both sides."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from benchmarks.report import print_table
from training.corpus import Track
from training.raga_models import key
from training.svara_labels import Marked, phrase_passages, varnam_passages
from training.svara_models import PARTS, VARNAM_RAGAS, part_without, svara_model
from vecraga.audio.spans import Span
from vecraga.numerics import runs, viterbi
from vecraga.raga.catalogue import by_key
from vecraga.raga.contour import HOP_S, class_interval, hz_to_cents
from vecraga.raga.features import scale_of
from vecraga.raga.grammar import pitch_classes
from vecraga.raga.svara_model import svara_steps
from vecraga.raga.transcription import SungNote, transcribe

BASELINE_CHANGE_COST = 4.0
_BASELINE_REACH_CENTS = 100

type Method = Callable[[Track, frozenset[int] | None], list[SungNote]]


def edits(found: Sequence[int], truth: Sequence[int]) -> int:
    """The Levenshtein distance."""
    row = places = np.arange(len(truth) + 1)
    for svara in found:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (np.array(truth) != svara))]
        row = np.minimum.accumulate(row - places) + places
    return int(row[-1])


@cache
def by_viterbi(track: Track, scale: frozenset[int] | None) -> list[SungNote]:
    """The baseline: the nearest semitone, with a cost for each change."""
    sung, allowed = np.flatnonzero(track.cents), np.array(sorted(scale or range(12)))
    apart = class_interval(track.cents[sung, None] - hz_to_cents(track.tonic_hz) - 100 * allowed)
    path = allowed[viterbi(-np.abs(apart / _BASELINE_REACH_CENTS).clip(0, 2), BASELINE_CHANGE_COST)]
    return [SungNote(Span(sung[run[0]] * HOP_S, sung[run[-1]] * HOP_S), path[run[0]]) for run in runs(path)]


def by_network(name_for: Callable[[Track], str]) -> Method:
    @cache
    def method(track: Track, scale: frozenset[int] | None) -> list[SungNote]:
        network = svara_model(name_for(track))
        return transcribe(svara_steps(track.cents, track.tonic_hz, model=network), scale=scale)

    return method


def held_out_part(track: Track) -> str:
    return PARTS[VARNAM_RAGAS.index(track.raga)] if track.source == "varnam" else part_without(track)


def edit_rate(method: Method, passages: Sequence[Marked], *, with_raga: bool) -> float:
    wrong = 0
    for passage in passages:
        notes = method(passage.track, scale_of(by_key(key(passage.track))).svaras if with_raga else None)
        inside = [
            note.semitone
            for note in notes
            if note.span.overlap_s(passage.span) >= min(note.span.duration_s / 2, 0.15) > 0
        ]
        wrong += edits(pitch_classes(inside), pitch_classes(passage.svaras))
    return wrong / sum(len(pitch_classes(passage.svaras)) for passage in passages)


def main() -> None:
    sets = {raga: [each for each in varnam_passages() if each.track.raga == raga] for raga in VARNAM_RAGAS}
    sets |= {"all varnams": varnam_passages(), "phrases": phrase_passages()}
    methods: dict[str, Method] = {
        "Viterbi over semitones": by_viterbi,
        "vecraga, synthesis alone": by_network(lambda track: "base"),
        "vecraga": by_network(held_out_part),
    }
    rows = [
        [
            name,
            "given" if given else "not given",
            *(edit_rate(method, each, with_raga=given) for each in sets.values()),
        ]
        for given in (False, True)
        for name, method in methods.items()
    ]
    print_table("svaras: edits per true svara", ["Method", "Raga", *sets], rows)


if __name__ == "__main__":
    main()

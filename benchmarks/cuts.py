"""Cutting tapes of real audio into pieces. The settings were chosen on the development part."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from benchmarks.concert import WITHIN_S
from benchmarks.report import print_table
from benchmarks.tapes import NO_PAUSE, PARTS, Tape, alapanas_with_kritis, tapes
from vecraga.audio.spans import Span
from vecraga.raga.contour import class_interval, hz_to_cents
from vecraga.state.embedding import MUSIC, Corrections, embed, timeline
from vecraga.state.pipeline import Pipeline

WITHIN_A_PAUSE_S = 3
_LEAST_SILENCE_S = 2


def our_cuts(tape: Tape, counts: Counter[str]) -> list[Span]:
    """From the end of each item with melody to the start of the next. Also counts the seconds on the right tonic."""
    items = [item for item in embed(tape.features, Pipeline(), Corrections()).items if item.tonic_hz]
    for span, tonic_hz in tape.tonics:
        for item in items:
            is_right = abs(class_interval(hz_to_cents(item.tonic_hz or 1) - hz_to_cents(tonic_hz))) <= 50
            counts["right tonic"] += round(span.overlap_s(item.span)) * bool(is_right)
            counts["known tonic"] += round(span.overlap_s(item.span))
    return [Span(before.span.end_s, after.span.start_s) for before, after in pairwise(items)]


def every_pause(tape: Tape, counts: Counter[str]) -> list[Span]:
    """The baseline: a cut wherever the timeline has no music for 2 s."""
    music = [part.span for part in timeline(tape.features, Corrections()) if part.content in MUSIC]
    gaps = [Span(before.end_s, after.start_s) for before, after in pairwise(music)]
    cuts_s = [gap.middle_s for gap in gaps if gap.duration_s >= _LEAST_SILENCE_S]
    return [Span(cut_s, cut_s) for cut_s in cuts_s]


def score(some: Iterable[Tape], find: Callable[[Tape, Counter[str]], list[Span]]) -> list[object]:
    counts, hours = Counter[str](), 0.0
    for tape in some:
        found, hours = find(tape, counts), hours + tape.features.duration_s / 3600
        for span, kind, is_cut in tape.joins:
            off_s = [max(span.start_s - cut.end_s, cut.start_s - span.end_s) for cut in found]
            is_found = min(off_s, default=np.inf) <= (WITHIN_S if kind == NO_PAUSE else WITHIN_A_PAUSE_S)
            group = "inside" if not is_cut else NO_PAUSE if kind == NO_PAUSE else "pause"
            counts[group] += 1
            counts[f"{group} found"] += is_found
            if is_found and is_cut:
                del found[np.argmin(off_s)]
        counts["false"] += len(found)
    found_of = [f"{counts[f'{group} found']} of {counts[group]}" for group in ("pause", NO_PAUSE, "inside")]
    right = counts["right tonic"] / counts["known tonic"] if counts["known tonic"] else ""
    return [*found_of, f"{counts['false']} in {hours:.1f} h", right]


def main() -> None:
    sets = {part: list(tapes(part)) for part in PARTS} | {"alapana, then kriti": list(alapanas_with_kritis())}
    methods = {"vecraga": our_cuts, "every pause": every_pause}
    print_table(
        "cuts",
        [
            "Tapes",
            "Method",
            "At a pause",
            "With no pause",
            "Pauses within a piece cut",
            "False",
            "Right tonic",
        ],
        (
            [name, method, *score(some, find)]
            for name, some in sets.items()
            for method, find in methods.items()
        ),
    )


if __name__ == "__main__":
    main()

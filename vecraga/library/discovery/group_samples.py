"""The windows that discovery learns from: a sample, so its cost does not grow with the library."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vecraga.audio.windows import Span
from vecraga.errors import UsageError
from vecraga.learning.discovery_lessons import SHIFT_S, Encoder, Sample
from vecraga.library.core.reading import read
from vecraga.library.core.references import WINDOW_KIND, all_labels, corrections_for, reference_examples
from vecraga.library.discovery.group_candidates import Candidate, Candidates

_ITEMS = 600
_WINDOWS_PER_ITEM = 14
_LABELLED_WINDOWS = 2000
_VIEWS = 96


def sample_windows(
    source: Candidates, candidates: Sequence[Candidate], seed: int, encoder: Encoder | None
) -> Sample:
    """Labelled and transformed windows are read only for an encoder."""
    if encoder and encoder.transform == "rotate" and source.kind != "raga":
        raise UsageError("Only a raga's windows can be rotated.")
    rng, contents = np.random.default_rng(seed), source.contents
    rows = np.sort(rng.permutation(len(candidates))[:_ITEMS])
    chosen = [candidates[row] for row in rows]
    own = [windows.at_most(_WINDOWS_PER_ITEM) for windows in source.windows(chosen)]
    owners = np.repeat(rows, [len(windows.spans) for windows in own])
    spans, vectors = (np.vstack(parts) for parts in zip(*own, strict=True))
    if encoder is None:
        return Sample.of(vectors, owners)

    labels = [label for label in all_labels(contents, source.kind) if not label.is_self_label]
    labelled = np.vstack(
        [vectors[:0], *(each.windows.vectors for each in reference_examples(contents, source.kind, labels))]
    )
    views = [
        (vectors[row], view)
        for row in rng.permutation(len(owners))[:_VIEWS]
        for view in _transformed(source, candidates[owners[row]], Span(*spans[row]), encoder.transform, rng)
    ]
    return Sample(
        vectors,
        owners,
        rng.permutation(labelled)[:_LABELLED_WINDOWS],
        np.array(views, np.float32).reshape(-1, 2, vectors.shape[1]),
    )


def _transformed(
    source: Candidates, candidate: Candidate, span: Span, transform: str, rng: np.random.Generator
) -> np.ndarray:
    """The window read again, a moment later or on another tonic: [1, D], or [0, D] if nothing is left of it."""
    contents, recording, item = source.contents, candidate.recording, candidate.item
    corrections = corrections_for(contents, [recording.id])(recording.id)
    semitones = rng.integers(1, 12) if transform == "rotate" else 0
    if item.tonic_hz:
        corrections = replace(corrections, tonics=((item.span, item.tonic_hz * 2 ** (semitones / 12)),))
    if transform == "shift":
        span = span.shifted(min(SHIFT_S, span.duration_s / 3)).within(recording.span)
    reading = read(contents.heard(recording), contents.recipe, corrections, span)
    return reading.windows[WINDOW_KIND[source.kind]].vectors[:1]

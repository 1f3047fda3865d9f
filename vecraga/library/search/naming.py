"""Naming items and recordings. `query` and `list` share this, so they agree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vecraga.learning.raga_naming import RagaAnswer, RagaCandidate, RagaNamer
from vecraga.learning.singer_naming import SingerAnswer, SingerNamer
from vecraga.library.core.records import Item, Windows

NO_MELODY = RagaAnswer(None, None, "no melody", [])
NO_SINGING = SingerAnswer(None, "no singing", [])
MAIN_RAGA_SHARE = 0.6
"""A recording is in a raga when that covers this much of its melody."""


def name_ragas(
    namer: RagaNamer, items: Sequence[Item], *, tradition: str | None, top: int, runner_up: bool = False
) -> list[RagaAnswer]:
    """One answer per item; with `runner_up`, what it would be on the second likeliest tonic."""
    vectors = [item.runner_up_vector if runner_up else item.vector for item in items]
    melodic = [row for row, vector in enumerate(vectors) if vector is not None]
    answers = iter(
        namer.name(
            np.array([vectors[row] for row in melodic]),
            np.array([items[row].melody_s for row in melodic]),
            tradition=tradition,
            top=top,
            tonic_probability=None
            if runner_up
            else np.array([items[row].tonic_probability for row in melodic]),
        )
    )
    return [NO_MELODY if vector is None else next(answers) for vector in vectors]


def name_singers(namer: SingerNamer, groups: Sequence[np.ndarray], *, top: int) -> list[SingerAnswer]:
    """One answer for each group of voice vectors [n, D]."""
    sung = [vectors for vectors in groups if len(vectors)]
    numbers = np.repeat(np.arange(len(sung)), [len(vectors) for vectors in sung])
    answers = iter(namer.name(np.vstack(sung), numbers, top=top) if sung else [])
    return [next(answers) if len(vectors) else NO_SINGING for vectors in groups]


def voice_of(item: Item, voice: Windows) -> np.ndarray:
    return voice.vectors[voice.share_in(item.span) >= 0.5]


def main_raga(items: Sequence[Item], answers: Sequence[RagaAnswer], *, top: int) -> RagaAnswer:
    """The answer for a whole recording: its items' answers, weighted by their melody."""
    melodic = [
        (item.melody_s, answer)
        for item, answer in zip(items, answers, strict=True)
        if item.vector is not None
    ]
    if len(melodic) <= 1:
        return melodic[0][1] if melodic else NO_MELODY
    total_s = sum(melody_s for melody_s, _ in melodic)
    candidates: dict[str, RagaCandidate] = {}
    shares: dict[tuple, float] = defaultdict(float)
    for melody_s, answer in melodic:
        shares[answer.name, answer.key, answer.verdict] += melody_s / total_s
        for candidate in answer.candidates:
            so_far = candidates[candidate.key].probability if candidate.key in candidates else 0.0
            candidates[candidate.key] = replace(
                candidate, probability=so_far + candidate.probability * melody_s / total_s
            )
    ranked = sorted(candidates.values(), key=lambda candidate: -candidate.probability)[:top]
    main = max(shares, key=shares.__getitem__)
    name, key, verdict = main if shares[main] >= MAIN_RAGA_SHARE else (None, None, "several")
    return RagaAnswer(name, key, verdict, ranked)

"""Scoring rankings, and printing results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np

from vecraga.learning.classifier import Answer


def ranking(answer: Answer) -> list[str]:
    return [candidate.key for candidate in answer.candidates]


def top_shares(rankings: Sequence[Sequence[str]], truth: Sequence[str], *tops: int) -> list[float]:
    """For each of `tops`, the share of rankings that have the true name among that many."""
    pairs = list(zip(rankings, truth, strict=True))
    return [float(np.mean([true in ranked[:top] for ranked, true in pairs])) for top in tops]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)

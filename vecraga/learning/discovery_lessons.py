"""The settings and training data of the discovery encoder (Singh, Gupta and Arora, arXiv:2411.18611).

This module imports neither FAISS nor torch, because the main process and the training worker both use it.
"""

from dataclasses import dataclass

import numpy as np

from vecraga.errors import UsageError

DIM = 64
"""The dimension of every space in which groups are found."""
SHIFT_S = 5
"""How far the consistency loss moves a window in time."""


@dataclass(frozen=True)
class EncoderSettings:
    """The encoder's training settings. The defaults are the paper's method.

    The loss is `pairwise * BCE + contrastive * InfoNCE + consistency * MSE`; a weight of 0 drops its term.
    """

    pairwise: float = 1.0
    contrastive: float = 0.5
    """The paper's beta."""
    consistency: float = 2.0
    """The paper's gamma."""
    delta: float | None = None
    """Two windows with this cosine count as one class. By default, the lower quartile within items."""
    temperature: float = 0.2
    negatives: str = "least"
    """The "least" similar windows, as in the paper, or "hard" ones: the most similar of other classes."""
    transform: str = "shift"
    """"shift" in time, or "rotate" the pitch classes as the paper first did, which moves Sa."""
    pairs_from_groups: bool = False
    """Take pseudo-labels from a first grouping of whole items, in place of `delta`."""
    residual: bool = False
    """Start from the embedding space, and learn a correction to it."""
    steps: int = 150

    def __post_init__(self) -> None:
        if self.negatives not in ("least", "hard") or self.transform not in ("shift", "rotate"):
            raise UsageError("The negatives are 'least' or 'hard', and the transform 'shift' or 'rotate'.")


PAPER = EncoderSettings()
IMPROVED = EncoderSettings(negatives="hard", pairs_from_groups=True, residual=True, steps=100)


@dataclass(frozen=True, eq=False)
class Sample:
    """Unit vectors of the windows sampled for training."""

    windows: np.ndarray
    """[n, D], unlabelled, those of one item side by side."""
    owners: np.ndarray
    """[n]: each one's item, ascending."""
    labelled: np.ndarray
    """[m, D], perhaps none. They serve as negatives."""
    views: np.ndarray
    """[v, 2, D]: windows, labelled or not, each with its transformed version."""

    @classmethod
    def of(cls, windows: np.ndarray, owners: np.ndarray) -> Sample:
        return cls(windows, owners, windows[:0], np.zeros((0, 2, windows.shape[1]), np.float32))


@dataclass(frozen=True, eq=False)
class EncoderTrainingSet:
    """A sample with what FAISS has mined for each of its unlabelled windows."""

    encoder: EncoderSettings
    sample: Sample
    classes: np.ndarray
    """[n]: each window's class, which is its item or its item's pseudo-label."""
    delta: float
    neighbours: np.ndarray
    """[n, k] rows of `windows`."""
    negatives: np.ndarray
    """[n, M] rows of `windows` followed by `labelled`; -1 pads."""
    seed: int


def draw_peers(classes: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of `rows`, another row of its class; itself only if there is none."""
    order = np.argsort(classes, kind="stable")
    starts, stops = (np.searchsorted(classes[order], classes[rows], side) for side in ("left", "right"))
    steps = rng.integers(1, np.maximum(stops - starts, 2))
    return order[starts + (np.argsort(order)[rows] - starts + steps) % (stops - starts)]

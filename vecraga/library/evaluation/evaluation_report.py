"""What `evaluate` returns."""

from dataclasses import dataclass, field

from vecraga.errors import VecragaError
from vecraga.learning.class_report import ClassReport
from vecraga.learning.cluster_scores import ClusterScores


class NothingToTest(VecragaError):
    """Too few labels of this kind. The message says what would do."""


@dataclass(frozen=True)
class Scores:
    reports: dict[str, ClassReport]
    """By what is counted, the headline first: `recording` and `window`, or `half second` and `15 s`."""
    recordings: int
    """How many were tested."""
    groups: int
    """How many sets they fall into that had to stay on one side."""
    left_out: dict[str, int]
    """Labels that were not tested, counted by reason."""
    other_methods: dict[str, dict[str, float]]
    """Accuracy on the same split, by method and then by what is counted."""
    named: float | None = None
    """The share of recordings given a name, and not "not sure" or "none that I know"."""
    right_when_named: float | None = None
    leaky_window_accuracy: float | None = None
    """With windows of one recording on both sides. A warning of what leakage does, and not a result."""
    picture: str | None = None
    clustering: ClusterScores | None = None
    """How well `discover` groups the tested items, told only how many names there are."""


@dataclass
class Evaluation:
    library: str
    split_by: str
    scores: dict[str, Scores] = field(default_factory=dict)
    """For each of `raga`, `singer` and `timeline` that could be tested."""
    not_tested: dict[str, str] = field(default_factory=dict)
    """For the others, why not."""
    notes: list[str] = field(default_factory=list)

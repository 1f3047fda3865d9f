"""The raga classifier for held-out pitch tracks, each scored under a calibration fitted without it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from training.corpus import Track, tracks
from training.raga_calibration import START, fold_calibration
from training.raga_models import TrainedModel, fold_of, key, window_seconds
from training.svara_models import part_without, svara_model
from training.svara_weighing import fold_weighing
from vecraga.audio.spans import Span
from vecraga.learning.classifier import PassageBatch, RagaAnswer
from vecraga.learning.ragas import RagaClassifier, RagaModel
from vecraga.learning.training_set import NO_LABELS, TrainingSet
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.contour import HOP_S
from vecraga.raga.evidence import gather_evidence
from vecraga.raga.svara_model import SvaraModel


def track_evidence(model: TrainedModel, track: Track, span: Span | None = None) -> np.ndarray:
    """The svaras heard in a track or a span of it, by a network that has heard no more of it than `model` has."""
    is_new_raga = track.test_fold is not None and key(track) not in map(key, model.training)
    network = svara_model("untested" if is_new_raga else part_without(track))
    return _evidence(network, track, span or Span(0, len(track.cents) * HOP_S))


@cache
def _evidence(network: SvaraModel, track: Track, span: Span) -> np.ndarray:
    return gather_evidence(track.cents, track.tonic_hz, span, model=network)


def track_passages(
    model: TrainedModel, chosen: Sequence[Track], tradition: str | Sequence[str] = ""
) -> PassageBatch:
    """One passage per track. Its performance number is the track's position in the corpus."""
    passages = PassageBatch.of(
        [model.windows(track) for track in chosen],
        seconds=[window_seconds(track).sum() for track in chosen],
        traditions=tradition,
        evidence=[track_evidence(model, track) for track in chosen],
    )
    return replace(
        passages,
        vectors=np.array([model.whole(track) for track in chosen]),
        performances=np.array([tracks().index(track) for track in chosen]),
    )


@dataclass(frozen=True, eq=False)
class HeldOutClassifier:
    """A `RagaClassifier` per fold, for `track_passages`. They differ only in their calibration."""

    model: RagaModel
    labels: TrainingSet = NO_LABELS
    _by_fold: dict[int, RagaClassifier] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, model: TrainedModel, known: Sequence[Raga] | None = None, labels: TrainingSet = NO_LABELS
    ) -> Self:
        """Among the `known` ragas, or the whole catalogue."""
        return cls(model.raga_model(known or ragas(), START), labels)

    def for_fold(self, fold: int) -> RagaClassifier:
        if fold not in self._by_fold:
            model = replace(self.model, calibration=fold_calibration(fold), weighing=fold_weighing(fold))
            self._by_fold[fold] = RagaClassifier.fit(self.labels, model=model)
        return self._by_fold[fold]

    def predict(self, passages: PassageBatch, *, top: int = 5) -> list[RagaAnswer]:
        folds = np.array([fold_of(tracks()[number]) for number in passages.performances])
        answers: dict[int, RagaAnswer] = {}
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            found = self.for_fold(fold).predict(passages.take(rows), top=top)
            answers.update(zip(rows.tolist(), found, strict=True))
        return [answers[row] for row in range(len(passages))]

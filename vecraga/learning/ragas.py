"""The raga classifier: one table of references, made from written scales and from recordings.

A row's log odds for a vector x are `certainty * (row · x + offset) + log prior`, where certainty grows with
the seconds of melody. Where the svaras heard are known, the first term is weighed against them: see `weighing`.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from vecraga.learning.classifier import PassageBatch, RagaAnswer
from vecraga.learning.raga_answers import UNKNOWN_PRIOR, VERDICT_CANDIDATES, counterpart_of, raga_answer
from vecraga.learning.raga_search import Table, with_svaras
from vecraga.learning.training_set import TrainingSet
from vecraga.learning.weighing import MISHEARD, NOT_FITTED, Weighing
from vecraga.numerics import log_total, unit
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.embedding import DIM, SCALE_DIM, RagaEmbedder, shipped_embedder
from vecraga.raga.features import scale_of
from vecraga.raga.names import OWN_PREFIX
from vecraga.raga.traits import traits_of
from vecraga.runtime.weights import load_weights

LABELLED_PRIOR = 0.02
"""What a raga's prior gains by being labelled in the library."""
OTHER_MANNER = 0.3
"""The odds that a raga is sung unlike its recordings or its tradition, as in a film song."""
LIKE_RECORDING = 0.85
"""At this cosine to a labelled recording, its own row scores as high as a well-recorded raga can."""
EXEMPLAR_GAIN = 60.0
"""The log odds per unit of cosine to a labelled recording."""
_RIVALS = 96
_NAMESAKE_GAIN = math.log(2)
"""The most that a raga's log odds gain when its namesake in the other tradition is added."""


class Calibration(NamedTuple):
    """The fitted gains and costs that turn cosines into log odds. See `blend`."""

    scale_gain: float
    scale_yield: float
    """The share of the scale's weight that recordings take over."""
    recording_gain: float
    tightness_cost: float
    recording_cost: float
    tuning_cost: float
    """Offsets the network's bias towards the ragas that it was tuned on."""
    half_trust_count: float
    half_certainty_s: float
    unknown_score: float


class Recorded(NamedTuple):
    """A summary of one raga's recordings in the training corpus."""

    mean: np.ndarray
    """The plain mean of its recordings' unit vectors."""
    recordings: float


@dataclass(frozen=True, eq=False)
class RagaModel:
    """What is known without a library's labels: embeddings of scales, and recordings of some ragas."""

    scales: Mapping[str, np.ndarray]
    """As sung in concert."""
    plain_scales: Mapping[str, np.ndarray]
    ragas: Mapping[str, Raga]
    recorded: Mapping[str, Recorded]
    calibration: Calibration
    weighing: Weighing = NOT_FITTED


@dataclass(frozen=True, eq=False)
class References:
    """The table that the classifier searches."""

    keys: np.ndarray
    """One per row. A raga scores as its best row does."""
    rows: np.ndarray
    """float32 [rows, dimensions + 2]: the vector, the offset and the log prior."""
    is_recorded: np.ndarray
    unknown_score: np.ndarray
    half_certainty_s: np.ndarray
    is_written: np.ndarray
    """Whether the row stands for a catalogue raga, whose grammar the svaras heard can contradict."""
    weighing: np.ndarray
    """Flattened. Empty where evidence is not used."""
    traits: np.ndarray
    """For each written row. They are kept here because they are slow to work out."""

    def within(self, tradition: str) -> np.ndarray:
        """Flags the rows that compete in this tradition. An empty one allows all."""
        return np.strings.startswith(self.keys, tradition) | np.strings.startswith(self.keys, OWN_PREFIX)

    def queries(self, vectors: np.ndarray, melody_s: np.ndarray) -> np.ndarray:
        """Their inner products with `rows` are log odds."""
        certainty = (melody_s / (melody_s + self.half_certainty_s)).astype(np.float32)
        return np.column_stack([vectors * certainty[:, None], certainty, np.ones_like(certainty)])

    def with_traits(self, rows: np.ndarray) -> np.ndarray:
        """These written rows, for queries that have votes."""
        return np.hstack([self.rows[rows], self.traits[(self.is_written.cumsum() - 1)[rows]]])

    def main_rows(self) -> np.ndarray:
        return np.unique(self.keys, return_index=True)[1]


@dataclass(frozen=True, eq=False)
class RagaClassifier:
    references: References

    @classmethod
    def fit(cls, training: TrainingSet, *, model: RagaModel | None) -> Self:
        """Add labels to what `model` knows. Without one, only the labelled ragas are known, in any space."""
        labelled = by_recording(training)
        if model:
            exemplars = labelled
            if any(training.is_self_label):
                exemplars = by_recording(training.take(np.logical_not(training.is_self_label)))
            return cls(model_references(model, labelled, exemplars))
        return cls(library_references(labelled, training.vectors.shape[1]))

    def predict(self, passages: PassageBatch, *, top: int = 5) -> list[RagaAnswer]:
        """One answer per passage. The probabilities allow for a wrong tonic, so they may sum to less than 1."""
        answers: dict[int, RagaAnswer] = {}
        for tradition in np.unique(passages.traditions).tolist():
            rows = np.flatnonzero(passages.traditions == tradition)
            predicted = self._predict_within(tradition, passages.take(rows), top)
            answers.update(zip(rows.tolist(), predicted, strict=True))
        return [answers[row] for row in range(len(passages))]

    def _predict_within(self, tradition: str, passages: PassageBatch, top: int) -> list[RagaAnswer]:
        keys, log_chances = self.log_probabilities(
            passages.vectors, passages.seconds, tradition, evidence=passages.evidence
        )
        if not keys:
            return [RagaAnswer(None, None, "unknown", [], 1.0)] * len(passages)
        recorded = set(self.references.keys[self.references.is_recorded].tolist())
        # Twice as many, because counterparts of one name become one candidate.
        count = min(2 * max(top, VERDICT_CANDIDATES), len(keys))
        best = np.argpartition(-log_chances[:, :-1], count - 1, axis=1)[:, :count]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(log_chances, best, 1), axis=1), 1)
        chances = np.exp(
            np.column_stack([np.take_along_axis(log_chances, best, 1), log_chances[:, -1]]), dtype=float
        )
        return [
            raga_answer(dict(zip(names, row, strict=True)), recorded, unknown, melody_s, top)
            for names, (*row, unknown), melody_s in zip(
                np.array(keys, object)[best].tolist(),
                (chances * passages.tonic_probability[:, None]).tolist(),
                passages.seconds.tolist(),
                strict=True,
            )
        ]

    def log_probabilities(
        self,
        vectors: np.ndarray,
        melody_s: np.ndarray,
        tradition: str = "",
        *,
        evidence: np.ndarray | None = None,
    ) -> tuple[list[str], np.ndarray]:
        """The ragas allowed, and a table [vectors, ragas + 1] whose last column is an unknown raga's."""
        known = self.references
        if not (allowed := known.within(tradition)).any():
            return [], np.zeros((len(vectors), 1))
        keys, queries = np.unique(known.keys[allowed]), known.queries(vectors, melody_s)
        is_main = np.isin(np.arange(len(allowed)), known.main_rows())
        written, own, recordings = (
            Table(known.rows[chosen], keys.searchsorted(known.keys[chosen]), len(keys))
            for chosen in allowed
            & [known.is_written, ~known.is_written & is_main, ~known.is_written & ~is_main]
        )
        log_odds = written.scores(queries)
        if evidence is not None and evidence.any() and len(written.rows) and len(known.weighing):
            # The svaras cannot speak against a user's own raga, a labelled recording or "unknown".
            heard = evidence.any(axis=1)
            weighed = Weighing.of(known.weighing).queries(queries[heard], evidence[heard], melody_s[heard])
            with_traits = written._replace(rows=known.with_traits(np.flatnonzero(allowed & known.is_written)))
            log_odds[heard] = with_svaras(log_odds[heard], with_traits.scores(weighed))
        log_odds = np.maximum(np.maximum(log_odds, own.scores(queries)), recordings.search(queries))
        log_odds = np.column_stack(
            [log_odds, queries[:, -2] * float(known.unknown_score) + math.log(UNKNOWN_PRIOR)]
        )
        return keys.tolist(), log_odds - log_total(log_odds)

    def could_be(self, passages: PassageBatch, keys: Collection[str]) -> np.ndarray:
        """Flags the passages whose answer may start with one of these ragas, or its counterpart.

        It is far quicker than `predict`: a raga is ruled out where a common one beats it, whatever the rest score.
        """
        known, flags = self.references, np.zeros(len(passages), bool)
        is_asked = np.isin(known.keys, [*keys, *filter(None, map(counterpart_of, keys))])
        main_rows = known.main_rows()
        main_rows = main_rows[np.argsort(-known.rows[main_rows, -1])]
        for tradition in np.unique(passages.traditions).tolist():
            own, allowed = np.flatnonzero(passages.traditions == tradition), known.within(tradition)
            rivals = main_rows[(allowed & ~is_asked)[main_rows]][:_RIVALS]
            flags[own] = _is_unbeaten(known, passages.take(own), np.flatnonzero(allowed & is_asked), rivals)
        return flags

    def to_arrays(self) -> dict[str, np.ndarray]:
        return vars(self.references)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(References(**arrays))


def _is_unbeaten(
    known: References, passages: PassageBatch, asked: np.ndarray, rivals: np.ndarray
) -> np.ndarray:
    """Bounds `log_probabilities`. `asked` and `rivals` are rows of the references."""
    plain = known.queries(passages.vectors, passages.seconds)

    def scores(rows: np.ndarray) -> np.ndarray:
        return plain @ known.rows[rows].T

    def best(table: np.ndarray) -> np.ndarray:
        return table.max(axis=1, keepdims=True, initial=-np.inf)

    (ours, our_rest), (theirs, their_rest) = (
        (rows[known.is_written[rows]], rows[~known.is_written[rows]]) for rows in (asked, rivals)
    )
    alone, best_unwritten = scores(theirs) - _NAMESAKE_GAIN, best(scores(their_rest)) - _NAMESAKE_GAIN
    to_beat = np.maximum(best(alone) + np.log(MISHEARD), best_unwritten)
    flags = (best(scores(our_rest)) > to_beat)[:, 0]
    if len(ours):
        is_ahead = alone > best(scores(ours))
        if len(known.weighing):
            weighed = Weighing.of(known.weighing).queries(plain, passages.evidence, passages.seconds)
            our_heard, their_heard = (weighed @ known.with_traits(rows).T for rows in (ours, theirs))
            is_heard_ahead = their_heard - _NAMESAKE_GAIN > best(our_heard)
            is_ahead &= is_heard_ahead | ~passages.evidence.any(axis=1, keepdims=True)
        is_open = ~is_ahead.any(axis=1)
        # The svaras only share out the catalogue's odds, so its total bounds each of its ragas.
        if len(their_rest):
            total = log_total(plain[is_open] @ known.rows[known.is_written].T)
            is_open[is_open] = (total > best_unwritten[is_open])[:, 0]
        flags |= is_open
    return flags


@cache
def shipped_model() -> RagaModel:
    weights = load_weights("raga")
    keys = weights["references.keys"].tobytes().decode().split()
    recorded = map(
        Recorded,
        weights["references.means"].astype(np.float32),
        weights["references.counts"].tolist(),
        strict=False,
    )
    calibration = Calibration(*weights["calibration"].tolist())
    model = make_model(shipped_embedder(), ragas(), dict(zip(keys, recorded, strict=True)), calibration)
    return replace(model, weighing=Weighing.of(load_weights("svara-weighing")["weighing"]))


def make_model(
    embedder: RagaEmbedder, known: Sequence[Raga], recorded: Mapping[str, Recorded], calibration: Calibration
) -> RagaModel:
    """A model of the `known` ragas, with their scales embedded by `embedder`."""
    keyed, written = {raga.key: raga for raga in known}, [scale_of(raga) for raga in known]
    scales, plain_scales = (
        dict(zip(keyed, embedder.embed_scales(written, in_concert=flag), strict=True))
        for flag in (True, False)
    )
    kept = {key: value for key, value in recorded.items() if key in keyed}
    return RagaModel(scales, plain_scales, keyed, kept, calibration)


def by_recording(training: TrainingSet) -> dict[str, np.ndarray]:
    """For each raga, one unit vector per recording."""
    rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, ((key,), recording) in enumerate(zip(training.names, training.recordings, strict=True)):
        rows[key][recording].append(row)
    return {
        key: unit(np.array([training.vectors[r].sum(axis=0) for r in found.values()]))
        for key, found in rows.items()
    }


def model_references(
    model: RagaModel, labelled: Mapping[str, np.ndarray], exemplars: Mapping[str, np.ndarray]
) -> References:
    """References from a model and labels: a main row per raga, and further rows for its variants.

    The variants are its scale alone, its counterpart's scale in the other tradition, its scale sung plainly,
    and each of its `exemplars`. Those can overrule the svaras heard, so a self-label is not one.
    """
    keys = list(dict.fromkeys([*model.scales, *labelled]))
    scales, sums = np.zeros((2, len(keys), DIM), np.float32)
    counts, priors = np.zeros((2, len(keys)))
    for row, key in enumerate(keys):
        if key in model.recorded:
            mean, counts[row] = model.recorded[key]
            sums[row] = mean * counts[row]
        if key in labelled:
            sums[row] += labelled[key].sum(axis=0)
            counts[row] += len(labelled[key])
        scales[row, :SCALE_DIM] = model.scales[key] if key in model.scales else unit(sums[row, :SCALE_DIM])
        priors[row] = model.ragas[key].prior if key in model.ragas else 0
        priors[row] += (key in labelled) * LABELLED_PRIOR / max(1, len(labelled) / 25)
    vectors, offsets = blend(scales, sums / np.maximum(counts, 1e-9)[:, None], counts, model.calibration)
    log_priors = np.log(priors / priors.sum())
    place = {key: row for row, key in enumerate(keys)}
    bare = [(place[key], place[key]) for key in model.scales if counts[place[key]]]
    bare += [
        (place[key], place[str(raga.counterpart)])
        for key, raga in model.ragas.items()
        if raga.counterpart in model.ragas
    ]
    owners, lenders = np.array(bare, int).reshape(-1, 2).T
    plain = np.pad(np.array(list(model.plain_scales.values())), ((0, 0), (0, DIM - SCALE_DIM)))
    owners = np.r_[owners, : len(plain)]
    bare_vectors = model.calibration.scale_gain * np.vstack([scales[lenders], plain])
    rows = [
        np.column_stack([vectors, offsets, log_priors]),
        np.column_stack([bare_vectors, 0 * owners, log_priors[owners] + np.log(OTHER_MANNER)]),
        *(
            _exemplar_rows(found, log_priors[place[key]], model.calibration)
            for key, found in exemplars.items()
        ),
    ]
    is_written = [key in model.ragas for key in keys] + [True] * len(owners)
    owners = np.array(
        [*range(len(keys)), *owners, *(place[key] for key in exemplars for _ in exemplars[key])]
    )
    table = np.vstack(rows).astype(np.float32)
    # A new raga's scale is taken from its recordings, so it has the same bias towards real singing.
    is_tuned_on = np.array([key in model.recorded or key not in model.scales for key in keys])
    tuning_costs = model.calibration.tuning_cost * is_tuned_on[np.r_[: len(keys), lenders]]
    table[: len(keys) + len(bare), -2] -= tuning_costs
    return References(
        np.array(keys, str)[owners],
        table,
        counts[owners] > 0,
        np.array(model.calibration.unknown_score),
        np.array(model.calibration.half_certainty_s),
        np.pad(is_written, (0, len(owners) - len(is_written))),
        np.concatenate(model.weighing),
        np.array([traits_of(model.ragas[keys[owner]]) for owner in owners[np.flatnonzero(is_written)]]),
    )


def library_references(labelled: Mapping[str, np.ndarray], dimensions: int) -> References:
    """References from labels alone, in any space: a nearest-mean classifier, calibrated by leave-one-out."""
    members = list(labelled.values())
    means = np.array([recordings.mean(axis=0) for recordings in members]).reshape(-1, dimensions)
    gain, reach = _leave_one_out(members, means)
    # For unit vectors, this is -gain times the squared distance.
    offsets = -gain * (1 + np.square(means).sum(axis=1))
    log_priors = np.full(len(means), -np.log(max(1, len(means))))
    rows = np.column_stack([2 * gain * means, offsets, log_priors]).astype(np.float32)
    unknown_score = -gain * reach - np.log(UNKNOWN_PRIOR * max(1, len(means)))
    every = np.ones(len(rows), bool)
    return References(
        np.array(list(labelled), str),
        rows,
        every,
        np.array(unknown_score),
        np.array(5.0),
        ~every,
        np.zeros(0),
        np.zeros(0),
    )


def blend(
    scales: np.ndarray, means: np.ndarray, counts: np.ndarray, calibration: Calibration
) -> tuple[np.ndarray, np.ndarray]:
    """Each raga's vector and offset, from its scale and the mean of its recordings.

    A raga's recordings raise its score for similar audio and lower it for other audio, so a raga gains no
    advantage just by having recordings.
    """
    trust = counts / (counts + calibration.half_trust_count)
    vectors = calibration.scale_gain * (1 - calibration.scale_yield * trust)[:, None] * scales
    vectors += calibration.recording_gain * trust[:, None] * means
    costs = calibration.tightness_cost * np.square(means).sum(axis=1) + calibration.recording_cost
    return vectors, -trust * costs


def _exemplar_rows(recordings: np.ndarray, log_prior: float, calibration: Calibration) -> np.ndarray:
    """A row per labelled recording, scaled as `LIKE_RECORDING` and `EXEMPLAR_GAIN` describe."""
    scales = np.pad(unit(recordings[:, :SCALE_DIM]), ((0, 0), (0, DIM - SCALE_DIM)))
    vectors, offsets = blend(scales, recordings, np.full(len(recordings), 10), calibration)
    best = LIKE_RECORDING * (vectors * recordings).sum(axis=1) + offsets
    offsets = best - EXEMPLAR_GAIN * LIKE_RECORDING
    return np.column_stack([EXEMPLAR_GAIN * recordings, offsets, np.full(len(recordings), log_prior)])


def _leave_one_out(members: list[np.ndarray], means: np.ndarray) -> tuple[float, float]:
    """The best gain on squared distances, and the squared distance beyond which a raga is unknown."""
    distances, truth = [], []
    for index, recordings in enumerate(members):
        if len(recordings) > 1:
            apart = 1 - 2 * recordings @ means.T + np.square(means).sum(axis=1)
            apart[:, index] *= (len(recordings) / (len(recordings) - 1)) ** 2
            distances += list(apart)
            truth += [index] * len(recordings)
    if len(truth) < 4:
        between = 2 - 2 * means @ means.T
        typical = float(between.sum() / (len(means) * (len(means) - 1))) if len(means) > 1 else 1.2
        return 12 / max(typical, 1e-3), 0.75 * typical
    table = np.array(distances)
    own = table[np.arange(len(truth)), truth]
    gains = np.geomspace(2, 16, 13) / max(float(table.mean()), 1e-3)
    losses = [np.mean(gain * own + log_total(-gain * table)[:, 0]) for gain in gains]
    reach = max(1.5 * float(np.quantile(own, 0.95)), 0.6 * float(table.mean()))
    return float(gains[np.argmin(losses)]), reach

"""References for naming ragas. Scales and recordings become rows of one table, scored on one footing.

A row's log odds for a vector x are `certainty * (row · x + offset) + log prior`, where certainty grows
with the seconds of melody heard.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from vecraga.networks.shipped import load_weights
from vecraga.networks.vectors import unit
from vecraga.raga.catalogue import Raga, ragas
from vecraga.raga.extractor import DIM, SCALE_DIM, Extractor, shipped_extractor
from vecraga.raga.scale_vectors import scale_of

UNKNOWN_PRIOR = 0.03
LABELLED_PRIOR = 0.02
"""What a raga's prior gains by being labelled in the library."""
OTHER_MANNER = 0.3
"""The odds that a raga is sung unlike its recordings or its tradition, as in a film song."""
LIKE_RECORDING = 0.85
EXEMPLAR_GAIN = 60.0


class Calibration(NamedTuple):
    scale_gain: float
    scale_yield: float
    """The share of the scale's weight that recordings take over."""
    recording_gain: float
    tightness_cost: float
    recording_cost: float
    tuning_cost: float
    """Offsets the network's leaning to the ragas that it was tuned on."""
    half_trust_count: float
    half_certainty_s: float
    unknown_score: float


class Recorded(NamedTuple):
    mean: np.ndarray
    """The plain mean of its recordings' unit vectors."""
    recordings: float


@dataclass(frozen=True, eq=False)
class RagaModel:
    """What is known before any label: scales, and recordings of some."""

    scales: Mapping[str, np.ndarray]
    """As sung in concert."""
    plain_scales: Mapping[str, np.ndarray]
    ragas: Mapping[str, Raga]
    recorded: Mapping[str, Recorded]
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class References:
    keys: np.ndarray
    """One per row. A raga scores as its best row does."""
    rows: np.ndarray
    """float32 [rows, dimensions + 2]: the vector, the offset and the log prior."""
    is_recorded: np.ndarray
    unknown_score: np.ndarray
    half_certainty_s: np.ndarray


def make_model(
    extractor: Extractor, known: Sequence[Raga], recorded: Mapping[str, Recorded], calibration: Calibration
) -> RagaModel:
    by_key, written = {raga.key: raga for raga in known}, [scale_of(raga) for raga in known]
    scales, plain_scales = (
        dict(zip(by_key, extractor.embed_scales(written, in_concert=flag), strict=True))
        for flag in (True, False)
    )
    kept = {key: value for key, value in recorded.items() if key in by_key}
    return RagaModel(scales, plain_scales, by_key, kept, calibration)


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
    return make_model(shipped_extractor(), ragas(), dict(zip(keys, recorded, strict=True)), calibration)


def by_recording(
    vectors: np.ndarray, keys: Sequence[str], recordings: Sequence[str]
) -> dict[str, np.ndarray]:
    """For each raga, one unit vector per recording."""
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (key, recording) in enumerate(zip(keys, recordings, strict=True)):
        rows[key][recording].append(row)
    return {
        key: unit(np.array([vectors[r].sum(axis=0) for r in found.values()])) for key, found in rows.items()
    }


def model_references(model: RagaModel, labelled: Mapping[str, np.ndarray]) -> References:
    """One row per raga, and further rows for other ways to be that raga.

    Those are its bare scale, its counterpart's in the other tradition, its scale sung plainly, and each
    labelled recording.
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
        (place[key], place[str(r.counterpart)])
        for key, r in model.ragas.items()
        if r.counterpart in model.ragas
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
            for key, found in labelled.items()
        ),
    ]
    owners = np.array([*range(len(keys)), *owners, *(place[key] for key in labelled for _ in labelled[key])])
    table = np.vstack(rows).astype(np.float32)
    # A new raga's scale is taken from its recordings, so it leans to real singing just as much.
    is_tuned_on = np.array([key in model.recorded or key not in model.scales for key in keys])
    table[: len(keys) + len(bare), -2] -= (
        model.calibration.tuning_cost * is_tuned_on[np.r_[: len(keys), lenders]]
    )
    return References(
        np.array(keys, str)[owners],
        table,
        counts[owners] > 0,
        np.array(model.calibration.unknown_score),
        np.array(model.calibration.half_certainty_s),
    )


def blend(
    scales: np.ndarray, means: np.ndarray, counts: np.ndarray, calibration: Calibration
) -> tuple[np.ndarray, np.ndarray]:
    """Each raga's vector and offset. Recordings help a raga that sounds like them and count against any other."""
    trust = counts / (counts + calibration.half_trust_count)
    vectors = calibration.scale_gain * (1 - calibration.scale_yield * trust)[:, None] * scales
    vectors += calibration.recording_gain * trust[:, None] * means
    costs = calibration.tightness_cost * np.square(means).sum(axis=1) + calibration.recording_cost
    return vectors, -trust * costs


def _exemplar_rows(recordings: np.ndarray, log_prior: float, calibration: Calibration) -> np.ndarray:
    """Rows that, at a cosine of LIKE_RECORDING, score as a well-recorded raga does at its very best."""
    scales = np.pad(unit(recordings[:, :SCALE_DIM]), ((0, 0), (0, DIM - SCALE_DIM)))
    vectors, offsets = blend(scales, recordings, np.full(len(recordings), 10), calibration)
    best = LIKE_RECORDING * (vectors * recordings).sum(axis=1) + offsets
    offsets = best - EXEMPLAR_GAIN * LIKE_RECORDING
    return np.column_stack([EXEMPLAR_GAIN * recordings, offsets, np.full(len(recordings), log_prior)])


def library_references(labelled: Mapping[str, np.ndarray], dimensions: int) -> References:
    """From labels alone, in any space: the nearest mean, as sure as left-out recordings show it can be."""
    members = list(labelled.values())
    means = np.array([recordings.mean(axis=0) for recordings in members]).reshape(-1, dimensions)
    gain, reach = _leave_one_out(members, means)
    # For unit vectors, this is -gain times the squared distance.
    offsets = -gain * (1 + np.square(means).sum(axis=1))
    log_priors = np.full(len(means), -np.log(max(1, len(means))))
    rows = np.column_stack([2 * gain * means, offsets, log_priors]).astype(np.float32)
    unknown_score = -gain * reach - np.log(UNKNOWN_PRIOR * max(1, len(means)))
    return References(
        np.array(list(labelled), str), rows, np.ones(len(rows), bool), np.array(unknown_score), np.array(5.0)
    )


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
    losses = [np.mean(gain * own + np.logaddexp.reduce(-gain * table, axis=1)) for gain in gains]
    return float(gains[np.argmin(losses)]), max(
        1.5 * float(np.quantile(own, 0.95)), 0.6 * float(table.mean())
    )

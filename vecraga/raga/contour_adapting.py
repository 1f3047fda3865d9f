"""Tuning the shipped extractor on a library's labelled contours. Import this only in a worker process."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from vecraga.audio.windows import Span, tile
from vecraga.errors import VecragaError
from vecraga.networks.in_torch import best_device
from vecraga.networks.shipped import load_weights
from vecraga.raga.catalogue import ragas
from vecraga.raga.contour import HOP_S, above_tonic, evenly
from vecraga.raga.contour_network import from_arrays, to_arrays
from vecraga.raga.contour_training import Lessons, train
from vecraga.raga.extractor import WINDOW_S, fit_surfaces
from vecraga.raga.melodic import has_melody
from vecraga.raga.scale_vectors import SCALE_FEATURES, scale_features, scale_of
from vecraga.raga.surfaces import surfaces

STEPS = 300
LEAST_WINDOWS_TO_WHITEN = 1000
_MOST_WINDOWS = 10_000


def adapt(
    contours: Sequence[np.ndarray],
    tonics_hz: Sequence[float],
    keys: Sequence[str],
    *,
    steps: int | None = None,
    device: str = "auto",
) -> dict[str, np.ndarray]:
    """Arrays for `Extractor.from_arrays`, from one contour, tonic and raga key per labelled item."""
    by_raga, windows = defaultdict(list), []
    for cents, tonic_hz, key in zip(contours, tonics_hz, keys, strict=True):
        spans = [span for span in tile(Span(0, len(cents) * HOP_S), WINDOW_S) if has_melody(cents, span)]
        if spans:
            by_raga[key].append(above_tonic(cents, tonic_hz))
            windows.append((cents, tonic_hz, evenly(spans, max(1, _MOST_WINDOWS // len(keys))), key))
    if len(by_raga) < 2:
        raise VecragaError("Training needs melody in two ragas or more. Label more recordings first.")

    device = best_device() if device == "auto" else device
    torch.manual_seed(0)
    listed = {
        raga.key: scale_features([scale_of(raga)], in_concert=True)[0]
        for raga in ragas()
        if raga.key in by_raga
    }
    scales = np.array([listed.get(key, np.zeros(SCALE_FEATURES, np.float32)) for key in by_raga])

    network = from_arrays(load_weights("raga")).to(device)
    network.standardise.eval()  # keeps the shipped statistics: a few ragas would skew them
    lessons = Lessons.of(list(by_raga.values()), scales, device=device)
    train(network, lessons, steps=steps or STEPS, pairs=64, rate=2e-4)

    classes = np.array([key for *_, spans, key in windows for _ in spans])
    whitening = {name: array for name, array in load_weights("raga").items() if name.startswith("surfaces.")}
    if len(classes) >= LEAST_WINDOWS_TO_WHITEN:
        whitening = fit_surfaces(np.concatenate([surfaces(*window[:3]) for window in windows]), classes)
    return to_arrays(network) | whitening

"""Rebuild vecraga/weights/raga.safetensors."""

import numpy as np
from safetensors.numpy import save_file

from benchmarks.corpus import tracks
from benchmarks.raga_models import fit_surfaces, raw_features
from vecraga.networks.shipped import weights_path
from vecraga.raga.fingerprint import fingerprint
from vecraga.raga.projection import unit


def main() -> None:
    training = [track for track in tracks() if track.train_folds and len(raw_features(track))]
    mean, matrix = fit_surfaces(training)
    pooled = np.array([unit(unit((raw_features(t) - mean) @ matrix).mean(axis=0)) for t in training])
    labels = np.array([f"{track.tradition}/{track.raga}" for track in training])
    keys = np.unique(labels)
    arrays = {
        "mean": mean,
        "fingerprints": np.concatenate([fingerprint(track.cents) for track in tracks()]),
        "matrix": matrix.astype(np.float16),
        "keys": np.frombuffer(" ".join(keys).encode(), np.uint8),
        "means": unit(np.array([pooled[labels == key].mean(axis=0) for key in keys])),
    }
    save_file(arrays, weights_path("raga"))


if __name__ == "__main__":
    main()

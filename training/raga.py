"""Rebuild vecraga/weights/raga.safetensors, and the held-out networks that the benchmarks use.

Networks that are already in the cache folder are kept: delete them to train afresh.
"""

import numpy as np
from safetensors.numpy import save_file

from benchmarks.raga_models import fitted
from training.raga_calibration import fit_calibration, trials
from vecraga.networks.shipped import weights_path
from vecraga.raga.fingerprint import fingerprint


def main() -> None:
    model = fitted("all")
    recorded = model.recorded()
    arrays: dict[str, np.ndarray] = {
        **model.arrays,
        "references.keys": np.frombuffer(" ".join(recorded).encode(), np.uint8),
        "references.means": np.array([mean for mean, _ in recorded.values()], np.float16),
        "references.counts": np.array([count for _, count in recorded.values()], np.float32),
        "calibration": np.array(fit_calibration(trials()), np.float32),
        "fingerprints": np.concatenate([fingerprint(track.cents) for track in model.training]),
    }
    save_file(arrays, weights_path("raga"))


if __name__ == "__main__":
    main()

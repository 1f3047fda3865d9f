"""Rebuild vecraga/weights/raga.safetensors, and the held-out networks that the benchmarks use.

Networks that are already in the cache folder are kept: delete them, and the
calibrations beside them, to train afresh.
"""

import numpy as np
from safetensors.numpy import save_file

from training.raga_calibration import fit_calibration
from training.raga_models import trained_model
from vecraga.raga.fingerprint import fingerprint
from vecraga.runtime.weights import weights_path


def main() -> None:
    model = trained_model("all")
    recorded = model.recorded(model.training)
    arrays: dict[str, np.ndarray] = {
        **model.arrays,
        "references.keys": np.frombuffer(" ".join(recorded).encode(), np.uint8),
        "references.means": np.array([mean for mean, _ in recorded.values()], np.float16),
        "references.counts": np.array([count for _, count in recorded.values()], np.float32),
        "calibration": np.array(fit_calibration(model.training), np.float32),
        "fingerprints": np.concatenate([fingerprint(track.cents) for track in model.training]),
    }
    save_file(arrays, weights_path("raga"))


if __name__ == "__main__":
    main()

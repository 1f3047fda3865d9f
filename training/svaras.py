"""Rebuild the svara model's two weight files, and the held-out networks that the benchmarks use.

Whatever is already in the cache folder is kept: delete `benchmarks/svara-networks-*` there to train afresh.
"""

import numpy as np
from safetensors.numpy import load_file, save_file

from training.svara_models import PARTS, cached_path, svara_model
from training.svara_weighing import excerpts, fit_weighing
from vecraga.runtime.weights import weights_path


def shipped_weights() -> dict[str, np.ndarray]:
    """Half is the network that heard everything, and half the held-out ones.

    They share a base, and their mean is better than any one.
    """
    svara_model("all")
    held_out = _mean([load_file(cached_path(name)) for name in ("untested", *PARTS)])
    joined = _mean([load_file(cached_path("all")), held_out])
    return {name: array.astype(np.float16) for name, array in joined.items()}


def _mean(networks: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {
        name: np.mean([each[name] for each in networks], axis=0, dtype=np.float32) for name in networks[0]
    }


def main() -> None:
    save_file(shipped_weights(), weights_path("svaras"))
    weighing = np.concatenate(fit_weighing(excerpts()), dtype=np.float32)
    save_file({"weighing": weighing}, weights_path("svara-weighing"))


if __name__ == "__main__":
    main()

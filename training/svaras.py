"""Rebuild the svara model's two weight files, and the held-out networks that the benchmarks use.

Whatever is already in the cache folder is kept: delete `benchmarks/svara-networks-*` there to train afresh.
"""

import numpy as np
from safetensors.numpy import load_file, save_file

from training.svara_models import PARTS, cached_path, svara_model
from training.svara_weighing import excerpts, fit_weighing
from vecraga.runtime.weights import weights_path


def shipped_weights() -> dict[str, np.ndarray]:
    """Half is the mean of the held-out networks. They share a base, and their mean is better than any one."""
    svara_model("all")
    whole, *others = (load_file(cached_path(name)) for name in ("all", "untested", *PARTS))
    means = {name: np.mean([each[name] for each in others], axis=0, dtype=np.float32) for name in whole}
    return {name: ((whole[name] + mean) / 2).astype(np.float16) for name, mean in means.items()}


def main() -> None:
    save_file(shipped_weights(), weights_path("svaras"))
    weighing = np.concatenate(fit_weighing(excerpts()), dtype=np.float32)
    save_file({"weighing": weighing}, weights_path("svara-weighing"))


if __name__ == "__main__":
    main()

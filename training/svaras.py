"""Rebuild the svara model's two weight files, and the held-out networks that the benchmarks use.

Whatever is already in the cache folder is kept: delete `benchmarks/svara-networks-*` there to train afresh.
"""

import numpy as np
from safetensors.numpy import save_file

from training.svara_models import svara_network
from training.svara_weighing import excerpts, fit_weighing
from vecraga.runtime.weights import weights_path


def main() -> None:
    save_file(dict(svara_network("all").load_weights()), weights_path("svaras"))
    weighing = np.concatenate(fit_weighing(excerpts()), dtype=np.float32)
    save_file({"weighing": weighing}, weights_path("svara-weighing"))


if __name__ == "__main__":
    main()

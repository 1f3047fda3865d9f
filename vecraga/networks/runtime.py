"""Each network is defined once, in torch. CUDA runs it directly; the CPU runs a cached ONNX export."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from vecraga.networks.workers import run_apart

_loading = Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("VECRAGA_CACHE") or user_cache_path("vecraga"))


@dataclass(frozen=True)
class Network:
    name: str
    version: str
    """Must change with the weights or the architecture: it names the cached export."""
    builder: str
    """As `package.module:function`, returning the torch module and a tuple of example inputs."""
    builder_args: tuple[str, ...] = ()
    dynamic_axes: tuple[int, ...] = (0,)
    """The axes of each input whose length varies."""
    int8: bool = False
    """Quantise the export's matrix products."""

    @property
    def export_path(self) -> Path:
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:16]
        return cache_folder() / "networks" / f"{self.name}-{digest}.onnx"

    def prepare(self) -> None:
        prepare_networks([self])

    def run(self, *inputs: np.ndarray, device: str = "cpu") -> list[np.ndarray]:
        """The network's outputs. Safe to call from several threads; on the CPU each call uses one."""
        if device != "cpu":
            from vecraga.networks.in_torch import run_on_device

            return run_on_device(self, inputs, device)
        with _loading:
            session = _session(self)
        return session.run(None, {f"input{index}": array for index, array in enumerate(inputs)})


def prepare_networks(networks: list[Network]) -> None:
    """Download and export whatever is not cached yet."""
    if missing := [network for network in networks if not network.export_path.exists()]:
        run_apart("vecraga.networks.in_torch:export_all", missing)


@cache
def _session(network: Network) -> Any:
    import onnxruntime

    network.prepare()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(network.export_path, options, providers=["CPUExecutionProvider"])

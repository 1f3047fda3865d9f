"""Running a network. Each is defined once, in torch; the CPU runs its ONNX graph, and CUDA the torch module.

The graphs in `vecraga/graphs/` hold no weights, so one graph serves the shipped model and any retrained one.
A graph is joined with its weights on first use, and the result is cached.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np

from vecraga.runtime.extras import require_extra
from vecraga.runtime.files import cache_folder, write_durably
from vecraga.runtime.weights import Weights, digest_of
from vecraga.runtime.workers import call_named, run_in_worker

GRAPHS_FOLDER = Path(__file__).parents[1] / "graphs"
_loading_lock = Lock()


@dataclass(frozen=True)
class Architecture:
    """A network without its weights."""

    name: str
    builder: str
    """`package.module:function`, which returns the torch module and a tuple of example inputs."""
    builder_args: tuple[float, ...] = ()
    dynamic_axis: int = 0
    """The axis of each input whose length varies."""

    @property
    def graph_path(self) -> Path:
        return GRAPHS_FOLDER / f"{self.name}.onnx"

    def graph(self) -> bytes:
        """The shipped ONNX graph. Where none ships, as for a size that the user chose, torch exports one."""
        if self.graph_path.exists():
            return self.graph_path.read_bytes()
        require_extra("torch", f"The {self.name} model")
        return self.export()

    def export(self) -> bytes:
        return run_in_worker(
            "vecraga.runtime.in_torch:export_graph", self.builder, self.builder_args, self.dynamic_axis
        )


@dataclass(frozen=True)
class Network:
    """An architecture with its weights, which are loaded on first use."""

    architecture: Architecture
    version: str
    """Changes with the weights."""
    load_weights: Callable[[], Weights] = field(compare=False, repr=False)
    """Returns arrays named as in the torch module's state."""
    int8: bool = False
    """Quantise the matrix products on the CPU."""

    @classmethod
    def of(cls, architecture: Architecture, weights: Weights) -> Self:
        return cls(architecture, digest_of(weights), partial(dict, weights))

    def run(self, *inputs: np.ndarray, device: str = "cpu") -> list[np.ndarray]:
        """The network's outputs. Safe to call from several threads; on the CPU each call uses one."""
        if device != "cpu":
            from vecraga.runtime.in_torch import run_module

            with _loading_lock:
                module = _torch_module(self, device)
            return run_module(module, inputs, device)
        with _loading_lock:
            session = _session(self)
        return session.run(None, {f"input{index}": array for index, array in enumerate(inputs)})


def prepare_networks(networks: Iterable[Network]) -> None:
    """Download and assemble whatever is not cached, so that the workers need not each do it."""
    for network in networks:
        if not _cached_path(network).exists():
            _assemble(network)


def open_session(model: Path | bytes) -> Any:
    """An ONNX Runtime session on one thread."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def quantise(model: bytes) -> bytes:
    """The model with int8 matrix products. Run it in a worker: the quantiser may import torch."""
    import logging
    from tempfile import TemporaryDirectory

    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # its advice is for developers
    with TemporaryDirectory() as scratch:
        folded, quantised = Path(scratch, "folded.onnx"), Path(scratch, "int8.onnx")
        # Only a constant is quantised, so each weight's transposition is computed first.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
        )
        # Seven-bit weights cannot saturate the accumulator of CPUs without VNNI, so all CPUs agree.
        quantize_dynamic(
            folded, quantised, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
        return quantised.read_bytes()


@cache
def _torch_module(network: Network, device: str) -> Any:
    from vecraga.runtime.in_torch import load_state

    module, _ = call_named(network.architecture.builder, *network.architecture.builder_args)
    return load_state(module, network.load_weights()).eval().to(device)


@lru_cache(maxsize=64)
def _session(network: Network) -> Any:
    path = _cached_path(network)
    return open_session(path if path.exists() else _assemble(network))


def _cached_path(network: Network) -> Path:
    graph = network.architecture.graph_path
    digest = hashlib.sha256(graph.read_bytes() if graph.exists() else b"")
    digest.update(f"{network.architecture.builder_args} {network.version} {network.int8}".encode())
    return cache_folder() / "networks" / f"{network.architecture.name}-{digest.hexdigest()[:16]}.onnx"


def _assemble(network: Network) -> bytes:
    """Turn the graph's weight inputs into constants, and cache the model."""
    import onnx

    model, weights = onnx.load_from_string(network.architecture.graph()), network.load_weights()
    for value in [value for value in model.graph.input if value.name in weights]:
        model.graph.input.remove(value)
        array = weights[value.name].astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
    content = model.SerializeToString()
    if network.int8:
        content = run_in_worker(f"{__name__}:quantise", content)
    with suppress(OSError):  # a full or read-only cache costs only time
        write_durably(_cached_path(network), content)
    return content

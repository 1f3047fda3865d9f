"""The torch side of a `Network`. Import this only in a worker process."""

import logging
import warnings
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np
import torch

from vecraga.networks.runtime import Network
from vecraga.networks.workers import call_named

_loading = Lock()


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def free_gpu_bytes() -> int:
    return torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else 0


def export_all(networks: list[Network]) -> None:
    # The exporter's and the quantiser's advice is for developers, not for someone's first ingest.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for network in networks:
        network.export_path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=network.export_path.parent) as scratch:
            _export(network, Path(scratch)).replace(network.export_path)


def _export(network: Network, scratch: Path) -> Path:
    module, examples = call_named(network.builder, *network.builder_args)
    axes = {
        f"input{index}": {axis: f"axis{index}_{axis}" for axis in network.dynamic_axes if axis < example.ndim}
        for index, example in enumerate(examples)
    }
    exported = scratch / "float.onnx"
    torch.onnx.export(
        module.eval(),
        examples,
        exported,
        input_names=list(axes),
        dynamic_axes=axes,
        opset_version=20,
        dynamo=False,
    )
    if not network.int8:
        return exported
    from onnxruntime.quantization import quantize_dynamic

    quantised = scratch / "int8.onnx"
    # Seven-bit weights cannot saturate the accumulator of CPUs without VNNI, so all CPUs agree.
    quantize_dynamic(
        exported, quantised, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
    return quantised


@cache
def _module(network: Network, device: str) -> torch.nn.Module:
    return call_named(network.builder, *network.builder_args)[0].eval().to(device)


def run_on_device(network: Network, inputs: tuple[np.ndarray, ...], device: str) -> list[np.ndarray]:
    with _loading:
        module = _module(network, device)
    with torch.inference_mode():
        outputs = module(*(torch.tensor(array, device=device) for array in inputs))
    return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]

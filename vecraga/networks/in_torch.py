"""The torch side of a `Network`: exporting its graph, and running it on CUDA. Import only in a worker."""

import logging
import warnings
from functools import cache
from threading import Lock

import numpy as np
import torch

from vecraga.networks.runtime import Architecture, Network
from vecraga.networks.shipped import Weights
from vecraga.networks.workers import call_named

_OPSET = 20
_loading = Lock()


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def free_gpu_bytes() -> int:
    return torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else 0


def load_state[Module: torch.nn.Module](module: Module, weights: Weights) -> Module:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
    return module


def export_graph(architecture: Architecture) -> bytes:
    """An ONNX graph whose inputs are `input0`, `input1`, ... and then the weights, by name."""
    import onnx_ir
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    # The exporter's advice is for torch's developers, not for someone who trains a model.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "The tensor attributes .*_flat_weights")
    module, examples = call_named(architecture.builder, *architecture.builder_args)
    program = torch.onnx.export(
        module.eval(),
        examples,
        input_names=[f"input{index}" for index in range(len(examples))],
        dynamic_shapes=[{architecture.dynamic_axis: torch.export.Dim.DYNAMIC} for _ in examples],
        opset_version=_OPSET,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # As inputs, the weights keep their names while the optimiser folds everything else.
    graph = program.model.graph
    for name in [name for name in module.state_dict() if name in graph.initializers]:
        weight = graph.initializers.pop(name)
        weight.const_value = None
        graph.inputs.append(weight)
    program.optimize()
    ClearMetadataAndDocStringPass()(program.model)  # stack traces hold local paths
    return onnx_ir.to_proto(program.model).SerializeToString()


@cache
def _module(network: Network, device: str) -> torch.nn.Module:
    module, _ = call_named(network.architecture.builder, *network.architecture.builder_args)
    return load_state(module, network.load_weights()).eval().to(device)


def run_on_device(network: Network, inputs: tuple[np.ndarray, ...], device: str) -> list[np.ndarray]:
    with _loading:
        module = _module(network, device)
    with torch.inference_mode():
        outputs = module(*(torch.tensor(array, device=device) for array in inputs))
    return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]

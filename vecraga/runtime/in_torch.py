"""The torch code that networks share: ONNX export, running on CUDA, training helpers. Import only in a worker."""

import logging
import warnings

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR

from vecraga.runtime.weights import Weights
from vecraga.runtime.workers import call_named

_ONNX_OPSET = 20


def export_graph(builder: str, builder_args: tuple[float, ...], dynamic_axis: int) -> bytes:
    """An ONNX graph whose inputs are `input0`, `input1`, ... and then the weights, by name."""
    import onnx_ir
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    # The exporter's advice is for torch's developers, not for someone who trains a model.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "The tensor attributes .*_flat_weights")
    module, examples = call_named(builder, *builder_args)
    program = torch.onnx.export(
        module.eval(),
        examples,
        input_names=[f"input{index}" for index in range(len(examples))],
        dynamic_shapes=[{dynamic_axis: torch.export.Dim.DYNAMIC} for _ in examples],
        opset_version=_ONNX_OPSET,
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


def run_module(module: torch.nn.Module, inputs: tuple[np.ndarray, ...], device: str) -> list[np.ndarray]:
    with torch.inference_mode():
        outputs = module(*(torch.tensor(array, device=device) for array in inputs))
    return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def free_gpu_bytes() -> int:
    return torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else 0


def load_state[Module: torch.nn.Module](module: Module, weights: Weights) -> Module:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
    return module


def warmup_schedule(optimiser: torch.optim.Optimizer, steps: int, *, warmup_share: float) -> LambdaLR:
    """A learning rate that rises over the first `warmup_share` of the steps, then falls linearly to zero."""
    return LambdaLR(optimiser, lambda step: min((step + 1) / (warmup_share * steps + 1), 1 - step / steps))

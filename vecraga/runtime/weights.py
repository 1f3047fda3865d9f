"""The weights that ship inside the package."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

type Weights = Mapping[str, np.ndarray]


def weights_path(name: str) -> Path:
    return Path(__file__).parents[1] / "weights" / f"{name}.safetensors"


@cache
def load_weights(name: str) -> dict[str, np.ndarray]:
    """Shared between callers: do not change the arrays."""
    return load_file(weights_path(name))


@cache
def weights_digest(name: str) -> str:
    return hashlib.sha256(weights_path(name).read_bytes()).hexdigest()[:10]


def digest_of(weights: Weights) -> str:
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()[:10]


def with_prefix(prefix: str, weights: Weights) -> dict[str, np.ndarray]:
    """The weights whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


@cache
def release() -> str:
    """The package version with a hash of its weights. Vectors from different releases must not be mixed."""
    from importlib.metadata import version

    names = sorted(path.stem for path in weights_path("any").parent.glob("*.safetensors"))
    digest = hashlib.sha256("".join(map(weights_digest, names)).encode()).hexdigest()[:8]
    return f"{version('vecraga')}+{digest}"

"""The weights that ship inside the package, and those that are downloaded."""

import hashlib
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from vecraga.errors import VecragaError

type Weights = Mapping[str, np.ndarray]


class HubModel(NamedTuple):
    name: str
    repository: str
    revision: str
    """A commit, so that a cached file is used without a network call."""
    files: tuple[str, ...]
    folder_variable: str

    @property
    def advice(self) -> str:
        files = " and ".join(self.files)
        return f"set {self.folder_variable} to a folder that holds {files} from https://huggingface.co/{self.repository}"

    def paths(self) -> list[Path]:
        """In the folder that the variable names, or else downloaded once."""
        if folder := os.environ.get(self.folder_variable):
            paths = [Path(folder).expanduser() / name for name in self.files]
            if missing := [path for path in paths if not path.is_file()]:
                raise VecragaError(f"{missing[0]} does not exist: {self.advice}.")
            return paths
        from huggingface_hub import hf_hub_download

        try:
            return [
                Path(hf_hub_download(self.repository, name, revision=self.revision)) for name in self.files
            ]
        except Exception as error:  # what the hub's client raises depends on its HTTP library
            raise VecragaError(
                f"{self.name} could not be downloaded. Connect and try again, or {self.advice}."
            ) from error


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

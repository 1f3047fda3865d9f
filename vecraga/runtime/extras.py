"""The optional dependencies, and the message that says how to install one."""

import sys
from importlib.util import find_spec

from vecraga.errors import VecragaError

_MODULES_BY_EXTRA = {
    "torch": ("torch", "onnxscript"),
    "thesis": ("opensmile", "librosa", "xgboost"),
    "umap": ("umap",),
    "cluster": ("distributed",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES_BY_EXTRA[extra]))


def require_extra(extra: str, purpose: str) -> None:
    """Raise unless the extra is installed. The command in the message works however vecraga was installed."""
    if has_extra(extra):
        return
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    packages = [
        f'"{requirement.name}{requirement.specifier}"'
        for requirement in map(Requirement, requires("vecraga") or [])
        if requirement.marker and requirement.marker.evaluate({"extra": extra})
    ]
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    raise VecragaError(
        f"{purpose} needs vecraga's {extra} extra. Install it with: {python} -m pip install {' '.join(packages)}"
    )

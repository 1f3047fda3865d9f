"""What there is to run on: cores, and perhaps a GPU."""

import shutil
from functools import cache

from vecraga.errors import UsageError, VecragaError
from vecraga.runtime.extras import has_extra, require_extra
from vecraga.runtime.workers import run_in_worker

DEVICES = ("auto", "cpu", "cuda")
_WORKER_GPU_BYTES = 3 << 29
"""Each worker has a CUDA context and a copy of the networks."""


def choose_device(asked: str = "auto", *, here: bool = True) -> str:
    """Resolve `asked` to "cpu" or "cuda". Workers on other machines (not `here`) use CUDA only if asked."""
    if asked not in DEVICES:
        raise UsageError(f"{asked!r} is not a device. Use {', '.join(DEVICES)}.")
    if not here:
        return "cpu" if asked == "auto" else asked
    if asked == "cuda":
        require_extra("torch", "CUDA")
    if asked == "cuda" and not gpu_workers():
        raise VecragaError("CUDA is not available: it needs an NVIDIA GPU and a CUDA build of torch.")
    return "cuda" if asked != "cpu" and gpu_workers() else "cpu"


@cache
def gpu_workers() -> int:
    """How many workers fit in the GPU's free memory; none without CUDA."""
    # Asking torch takes seconds, and every NVIDIA driver brings nvidia-smi.
    if not shutil.which("nvidia-smi") or not has_extra("torch"):
        return 0
    return run_in_worker("vecraga.runtime.in_torch:free_gpu_bytes") // _WORKER_GPU_BYTES


def core_count() -> int:
    """The cores that this process may use, within a container's limit too."""
    from loky import cpu_count

    return cpu_count()

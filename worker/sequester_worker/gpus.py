"""Which GPU a device such as `cuda:1` is."""

import ctypes
import os
import re
from pathlib import Path
from typing import Any

from sequester.errors import Refusal


def chosen_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise Refusal(f"--device {device}: write cpu, auto, or a GPU such as cuda:0.")
    if device == "cpu" or (device == "auto" and not Path("/dev/nvidiactl").exists()):
        return "cpu"
    import torch

    if (index := _number(device)) < torch.cuda.device_count():
        return f"cuda:{index}"
    if device == "auto":
        return "cpu"
    raise Refusal(f"--device {device}: PyTorch sees {torch.cuda.device_count()} GPUs on this machine.")


def identity(device: str) -> str | None:
    """Return the GPU's UUID. Its number may differ from the engine's, as CUDA sorts and hides devices."""
    if device == "cpu":
        return None
    visible = [name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    if visible[0].startswith("MIG-"):
        return visible[_number(device)]
    return f"GPU-{_properties(device).uuid}"


def describe(device: str) -> str | None:
    """Describe the GPU that teams build for. The CUDA version is the newest that the driver runs."""
    if device == "cpu":
        return None
    gpu, version = _properties(device), ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    cuda = f"{version.value // 1000}.{version.value % 1000 // 10}"
    return f"{gpu.name}, {gpu.total_memory / 2**30:.0f} GiB, compute capability {gpu.major}.{gpu.minor}, CUDA {cuda}"


def _number(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def _properties(device: str) -> Any:
    import torch

    return torch.cuda.get_device_properties(_number(device))

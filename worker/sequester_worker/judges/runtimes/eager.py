"""Plain torch, in float32."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from sequester.errors import Refusal, Unavailable
from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Network

GPU_BATCH = 16

_gpu = threading.Lock()


class OnPixels(nn.Module):
    """Puts the scaling in front of a network, which then takes 8-bit images as they are decoded."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, body: nn.Module, size: tuple[int, int], mean: Sequence[float] = (0,), std: Sequence[float] = (1,)
    ) -> None:
        super().__init__()
        self.body = body
        self.size = size
        self.register_buffer("mean", 255 * torch.tensor(mean, dtype=torch.float32).view(-1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std, dtype=torch.float32).view(-1, 1, 1))
        self.eval()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        outputs = self.body((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        return outputs if isinstance(outputs, list) else [outputs]


def eager_network(module: OnPixels, device: str) -> Network:
    place(module, device)
    # Torch picks its kernels by shape, so every call has the same one.
    batch = 1 if device == "cpu" else GPU_BATCH

    def run(images: Sequence[Pixels]) -> list[Sequence[Floats]]:
        pixels = torch.from_numpy(np.stack([*images, *[images[0]] * (batch - len(images))]))
        with inference(device):
            outputs = [output[: len(images)].cpu().numpy() for output in module(pixels.to(device))]
        return list(zip(*outputs, strict=True))

    return Network(run, module.size, batch)


def place(module: nn.Module, device: str) -> None:
    if device != "cpu":
        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise Unavailable(f"Torch finds no GPU {device}. Check the driver, or start the worker with --device cpu.")
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = False
        torch.backends.cudnn.deterministic = True
    module.eval().to(device, torch.float32)


@contextmanager
def inference(device: str) -> Iterator[None]:
    """Run torch on one core for each caller, and one caller at a time on a GPU.

    A sum that is split over cores would depend on their number.
    """
    if torch.get_num_threads() != 1:
        torch.set_num_threads(1)
    turn: AbstractContextManager[object] = nullcontext() if device == "cpu" else _gpu
    with turn, torch.inference_mode():
        yield


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        weights = load_file(path)
    except SafetensorError:
        raise Refusal(
            f"{path.name} is not a whole safetensors file. Pickled weights (.pt, .pth, .bin) can run code and are "
            "never loaded: save them with safetensors.torch.save_file(model.state_dict(), path)."
        ) from None
    for name, tensor in weights.items():
        # The sum is finite only if every term is, and needs no second copy of the tensor.
        if not tensor.sum(dtype=torch.float32).isfinite():
            raise Refusal(f"{path.name}: {name} holds numbers that are not finite. Use an earlier checkpoint.")
    return weights


def fill(module: nn.Module, path: Path, model: str) -> None:
    """Load the module's weights. All must come from the file: one left random would give random scores."""
    try:
        module.load_state_dict(read_weights(path))
    except RuntimeError as error:
        raise misfit(path, model, str(error).splitlines()[1].strip()) from None


def misfit(path: Path, model: str, detail: str) -> Refusal:
    return Refusal(f"{path.name} does not fit {model}: {detail[:300]} Check the model's name and its classes.")

"""A Darknet model in torch, up to the raw input of each detection layer."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sequester.errors import Refusal
from sequester.tasks.detection.models.darknet_config import Layer

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "leaky": lambda x: functional.leaky_relu(x, 0.1),
    "relu": functional.relu,
    "logistic": torch.sigmoid,
    "mish": functional.mish,
    "swish": functional.silu,
}


class Darknet(nn.Module):
    def __init__(self, layers: list[Layer], weights: Path) -> None:
        super().__init__()
        self.layers = layers
        self.convolutions = nn.ModuleDict(_convolutions(layers, weights))
        self.last_use = {source: index for index, layer in enumerate(layers) for source in layer.sources}

    def forward(self, image: Tensor) -> list[Tensor]:
        outputs, heads = {0: image}, []
        for index, layer in enumerate(self.layers[1:], 1):
            outputs[index] = self._apply_layer(index, [outputs[source] for source in layer.sources])
            if layer.is_head:
                heads.append(outputs[index])
            outputs = {source: x for source, x in outputs.items() if self.last_use.get(source, 0) > index}
        return heads

    def _apply_layer(self, index: int, inputs: list[Tensor]) -> Tensor:
        layer, x = self.layers[index], inputs[0]
        match layer.kind:
            case "convolutional":
                x = self.convolutions[str(index)](x)
            case "shortcut":
                x = sum(inputs[1:], x)
            case "route":
                if (groups := layer.integer("groups", 1)) > 1:
                    inputs = [part.chunk(groups, dim=1)[layer.integer("group_id", 0, least=0)] for part in inputs]
                x = torch.cat(inputs, dim=1) if len(inputs) > 1 else inputs[0]
            case "maxpool":
                x = _max_pool(x, *layer.window)
            case "upsample":
                x = functional.interpolate(x, scale_factor=layer.integer("stride", 2))
            case "reorg":
                # Not a space-to-depth: Darknet reads its input in another shape, and weights rely on that.
                stride = layer.integer("stride", 1)
                channels, height, width = self.layers[index - 1].shape
                x = x.reshape(-1, channels // stride**2 * height, stride, width, stride)
                x = x.permute(0, 2, 4, 1, 3).reshape(-1, *layer.shape)
        return ACTIVATIONS[layer.activation](x)


def _max_pool(x: Tensor, size: int, stride: int, padding: int) -> Tensor:
    before, after = padding // 2, padding - padding // 2
    if before == after <= size // 2:
        return functional.max_pool2d(x, size, stride, before)
    if size == stride == padding + 1 == 2:
        return functional.max_pool2d(x, size, stride, ceil_mode=True)
    return functional.max_pool2d(functional.pad(x, (before, after) * 2, value=-math.inf), size, stride)


def _convolutions(layers: list[Layer], path: Path) -> dict[str, nn.Conv2d]:
    convolutions, lengths = {}, []
    for index, layer in enumerate(layers):
        if layer.kind == "convolutional":
            size, stride, padding = layer.window
            inputs, filters, groups = layers[index - 1].shape[0], layer.shape[0], layer.integer("groups", 1)
            convolution = nn.Conv2d(inputs, filters, size, stride, padding // 2, groups=groups, device="meta")
            convolutions[str(index)] = convolution
            lengths += [
                filters * (4 if layer.integer("batch_normalize", 0, least=0) else 1),
                convolution.weight.numel(),
            ]
    parts = torch.split(_read_numbers(path, sum(lengths)), lengths)
    for convolution, terms, kernel in zip(convolutions.values(), parts[::2], parts[1::2], strict=True):
        bias, *normalization = terms.view(-1, convolution.out_channels)
        kernel = kernel.view(convolution.weight.shape)
        if normalization:
            scale, mean, variance = normalization
            gain = scale / (variance + 1e-6).sqrt()  # as OpenCV; Darknet's own versions disagree
            kernel, bias = kernel * gain.view(-1, 1, 1, 1), bias - mean * gain
        if not (kernel.isfinite().all() and bias.isfinite().all()):
            raise Refusal(f"{path.name} holds numbers that are not finite. Use weights from before training diverged.")
        convolution.weight, convolution.bias = nn.Parameter(kernel), nn.Parameter(bias)
    return convolutions


def _read_numbers(path: Path, count: int) -> Tensor:
    version = np.fromfile(path, "<i4", count=2).tolist()
    # From version 0.2 on, the header's count of images seen has 64 bits.
    header = 16 if version in ([0, 0], [0, 1]) else 20
    if (size := path.stat().st_size) != header + 4 * count:
        raise Refusal(
            f"{path.name} has {size:,} bytes, but the layers of the .cfg need {header + 4 * count:,}. "
            "Check that the file is whole, and that the two belong together."
        )
    return torch.from_numpy(np.fromfile(path, "<f4", offset=header))

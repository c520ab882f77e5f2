"""The script that a careful organizer would write to judge a folder of images."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from torchvision.ops import batched_nms, box_convert

from sequester.tasks.classification.judges import TimmSpec
from sequester.tasks.detection.judges import DarknetSpec
from sequester.tasks.detection.models.darknet_config import Layer, read_layers
from sequester.tasks.detection.models.darknet_network import Darknet
from sequester.values import ClassScores, Detections, Truth
from sequester_worker.judges.files import read_names

Script = Callable[[list[Path], Truth], ClassScores | Detections]
THREADS = torch.get_num_threads()  # as torch starts, before a judge changes it


class Images(Dataset[Tensor]):
    def __init__(self, files: list[Path], transform: Callable[[Any], Tensor]) -> None:
        self.files, self.transform = files, transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Tensor:
        return self.transform(Image.open(self.files[index]).convert("RGB"))


def script(spec: DarknetSpec | TimmSpec, device: str) -> Script:
    return _detector(spec, device) if isinstance(spec, DarknetSpec) else _classifier(spec, device)


def _outputs(model: nn.Module, images: Images, device: str) -> Iterator[Any]:
    torch.set_num_threads(THREADS)
    on_gpu = device != "cpu"
    loader = DataLoader(images, 32 if on_gpu else 8, num_workers=min(os.cpu_count() or 1, 12), pin_memory=on_gpu)
    with torch.inference_mode():
        for batch in loader:
            yield model(batch.to(device, memory_format=torch.channels_last, non_blocking=True))


def _ready(model: Any, device: str) -> Any:
    return model.eval().to(device, memory_format=torch.channels_last)


def _classifier(spec: TimmSpec, device: str) -> Script:
    model = timm.create_model(spec.model)
    model.load_state_dict(load_file(str(spec.weights)))
    model, settings = _ready(model, device), model.pretrained_cfg
    steps = [transforms.Resize(settings["input_size"][1:]), transforms.ToTensor()]
    transform = transforms.Compose([*steps, transforms.Normalize(settings["mean"], settings["std"])])

    def run(files: list[Path], truth: Truth) -> ClassScores:
        assert truth.objects
        scores = torch.cat(list(_outputs(model, Images(files, transform), device)))
        return ClassScores(scores.cpu().numpy()[truth.objects.item])

    return run


def _detector(spec: DarknetSpec, device: str) -> Script:
    layers = read_layers(spec.config, spec.input_size)
    size, heads = layers[0].shape[:0:-1], [layer for layer in layers if layer.is_head]
    model = _ready(Darknet(layers, spec.weights), device)
    transform = transforms.Compose([lambda image: cv2.resize(np.asarray(image), size), transforms.ToTensor()])

    def run(files: list[Path], truth: Truth) -> Detections:
        found: list[Tensor] = []
        for outputs in _outputs(model, Images(files, transform), device):
            for cells in torch.cat([_decode(raw, head, size) for raw, head in zip(outputs, heads, strict=True)], 1):
                floor = max(spec.min_score, spec.yolo_floor)
                cells = cells[cells[:, 4] > floor]
                scores = cells[:, 5:] * cells[:, 4:5]
                cell, label = torch.nonzero(scores > floor, as_tuple=True)
                item = truth.items[len(found)]
                boxes = box_convert(cells[cell, :4], "cxcywh", "xyxy") * cells.new_tensor([item.width, item.height] * 2)
                rows = torch.column_stack([boxes, scores[cell, label], label])
                found.append(rows[batched_nms(boxes, rows[:, 4], label, spec.nms_iou)])
        table, items = torch.cat(found).cpu().numpy(), np.arange(len(found)).repeat([len(rows) for rows in found])
        return Detections(read_names(spec.class_names), items, table[:, 5].astype(int), table[:, :4], table[:, 4])

    return run


def _decode(raw: Tensor, head: Layer, size: tuple[int, ...]) -> Tensor:
    images, _, rows, columns = raw.shape
    raw = raw.reshape(images, len(head.anchors), -1, rows, columns).permute(0, 1, 3, 4, 2)
    grid = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), -1).to(raw)
    centre = (raw[..., :2].sigmoid() + grid) / raw.new_tensor([columns, rows])
    extent = raw[..., 2:4].exp() * raw.new_tensor(head.anchors)[:, None, None] / raw.new_tensor(size)
    return torch.cat([centre, extent, raw[..., 4:].sigmoid()], -1).flatten(1, 3)

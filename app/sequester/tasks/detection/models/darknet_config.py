"""Darknet's .cfg files, with each layer's shape worked out and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sequester.errors import Refusal
from sequester_worker.judges.files import read_text

MAX_LAYERS = 1000
MAX_VALUES = 1 << 28  # in one layer's output
ACTIVATIONS = ("linear", "leaky", "relu", "logistic", "mish", "swish")
SPELLINGS = {"network": "net", "conv": "convolutional", "max": "maxpool"}
# Keys that change what a layer computes, with the one value that is implemented.
FIXED: dict[str, Mapping[str, str | None]] = {
    "convolutional": dict.fromkeys(("binary", "xnor", "flipped", "antialiasing", "dontload", "dontloadscales"), "0")
    | {"dilation": "1", "share_index": None, "stride_x": None, "stride_y": None},
    "maxpool": dict.fromkeys(("maxpool_depth", "maxpool_zero_nonmax", "antialiasing"), "0")
    | {"stride_x": None, "stride_y": None},
    "shortcut": {"weights_type": "none", "alpha": "1", "beta": "1"},
    "upsample": {"scale": "1"},
    "reorg": {"reverse": "0", "flatten": "0", "extra": "0"},
    "region": {"coords": "4", "background": "0", "classfix": "0"} | dict.fromkeys(("tree", "map", "mask", "scale_x_y")),
    "yolo": {"map": None},
    "route": {},
    "dropout": {},
}


@dataclass
class Layer:
    kind: str
    where: str
    options: dict[str, str] = field(default_factory=dict)
    sources: list[int] = field(default_factory=list)  # places in the list of layers, where 0 is [net], the image
    shape: tuple[int, int, int] = (0, 0, 0)  # channels, height, width of the output

    def numbers(self, key: str, default: list[float] | None = None) -> list[float]:
        if key not in self.options:
            if default is None:
                raise self.refusal(f"`{key}` is missing")
            return default
        try:
            values = [float(value) for value in self.options[key].rstrip(",").split(",")]
        except ValueError:
            values = []
        if not values or not all(abs(value) <= 1e6 for value in values):
            raise self.refusal(f"{key}={self.options[key][:80]} is not a number, or numbers with commas between")
        return values

    def integer(self, key: str, default: int | None = None, least: int = 1) -> int:
        value, *more = self.numbers(key, None if default is None else [default])
        if more or value != int(value) or value < least:
            raise self.refusal(f"`{key}` must be a whole number from {least} up")
        return int(value)

    def refusal(self, problem: str) -> Refusal:
        return Refusal(f"{self.where}, [{self.kind}]: {problem}.")

    @property
    def activation(self) -> str:
        default = {"convolutional": "logistic", "shortcut": "linear"}.get(self.kind)
        return self.options.get("activation", default) if default else "linear"  # other layers do not read the key

    @property
    def window(self) -> tuple[int, int, int]:
        """Return a convolution's or a pool's size, stride, and padding on both sides together."""
        stride = self.integer("stride", 1)
        if self.kind == "maxpool":
            size = self.integer("size", stride)
            return size, stride, self.integer("padding", size - 1, least=0)
        size = self.integer("size", 1)
        return size, stride, 2 * (size // 2 if self.integer("pad", 0, least=0) else self.integer("padding", 0, least=0))

    @property
    def anchors(self) -> list[tuple[float, float]]:
        values = self.numbers("anchors")
        if len(values) != 2 * self.integer("num", 1):
            raise self.refusal(f"num={self.integer('num', 1)} needs as many pairs in `anchors`")
        pairs = list(zip(values[::2], values[1::2], strict=True))
        mask = self.numbers("mask", list(range(len(pairs))))
        if not all(index in range(len(pairs)) for index in mask):
            raise self.refusal(f"`mask` must choose among anchors 0 to {len(pairs) - 1}")
        return [pairs[int(index)] for index in mask]

    @property
    def is_head(self) -> bool:
        return self.kind in ("yolo", "region")

    @property
    def new_coords(self) -> bool:
        return self.kind == "yolo" and self.integer("new_coords", 0, least=0) > 0


def read_layers(path: Path, input_size: int | None) -> list[Layer]:
    layers = _sections(path)
    if not layers or layers[0].kind != "net":
        raise Refusal(f"{path.name} does not start with [net]. Give the .cfg that the weights were trained with.")
    net = layers[0]
    if net.integer("channels", 3) != 3:
        raise net.refusal("judges see colour images, so `channels` must be 3")
    net.shape = (3, input_size or net.integer("height"), input_size or net.integer("width"))
    for index, layer in enumerate(layers[1:], 1):
        _check_support(layer)
        layer.sources = _sources(layer, index)
        if any(layers[source].is_head for source in layer.sources):
            raise layer.refusal("reading the output of a [yolo] or [region] layer is not supported. Route around it")
        if layer.new_coords and layers[index - 1].activation != "logistic":
            raise layer.refusal("new_coords=1 needs activation=logistic just before it, or scores are not from 0 to 1")
        layer.shape = _shape(layer, [layers[source].shape for source in layer.sources])
    for layer in layers:
        channels, height, width = layer.shape
        if min(layer.shape) < 1 or channels * height * width > MAX_VALUES:
            raise layer.refusal(f"its output would be {width}x{height}x{channels}. Check the input's size")
    if not any(layer.is_head for layer in layers):
        raise Refusal(f"{path.name} has no [yolo] or [region] layer, so it detects nothing. Give a detector's .cfg.")
    return layers


def _sections(path: Path) -> list[Layer]:
    layers: list[Layer] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = "".join(text.partition("#")[0].split()).lower()
        if not line or line.startswith(";"):
            continue
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            layers.append(Layer(SPELLINGS.get(line[1:-1], line[1:-1]), f"{path.name}, line {number}"))
        elif equals and layers:
            layers[-1].options.setdefault(key, value)  # Darknet takes the first of two
        else:
            raise Refusal(f"{path.name}, line {number}: {text[:80]!r} is neither a [layer] nor a key=value in one.")
        if len(layers) > MAX_LAYERS:
            raise Refusal(f"{path.name} has over {MAX_LAYERS:,} layers. YOLOv3 has 107: check the file.")
    return layers


def _check_support(layer: Layer) -> None:
    advice = "Export the model to ONNX and use an `onnx` judge"
    if layer.kind not in FIXED:
        raise layer.refusal(f"this layer is not supported, only {', '.join(FIXED)}. {advice}")
    for key, value in FIXED[layer.kind].items():
        if layer.options.get(key, value) != value:
            raise layer.refusal(f"{key}={layer.options[key]} is not supported. {advice}")
    if layer.activation not in ACTIVATIONS:
        raise layer.refusal(f"activation={layer.activation} is not supported. {advice}")
    if layer.kind == "region" and layer.options.get("softmax") != "1":
        raise layer.refusal(f"only softmax=1 is supported. {advice}")


def _sources(layer: Layer, index: int) -> list[int]:
    if layer.kind not in ("route", "shortcut"):
        return [index - 1]
    key = "layers" if layer.kind == "route" else "from"
    named = [index + int(number) if number < 0 else int(number) + 1 for number in layer.numbers(key)]
    if not all(0 < source < index for source in named):
        raise layer.refusal(f"{key}={layer.options[key]} names a layer that does not come before it")
    return named if layer.kind == "route" else [index - 1, *named]


def _shape(layer: Layer, inputs: list[tuple[int, int, int]]) -> tuple[int, int, int]:
    channels, height, width = inputs[0]
    if any(shape[1:] != (height, width) or (layer.kind == "shortcut" and shape[0] != channels) for shape in inputs):
        raise layer.refusal(f"it joins layers of the shapes {inputs}. Is the input's size a multiple of 32?")
    match layer.kind:
        case "convolutional" | "maxpool":
            size, stride, padding = layer.window
            filters = layer.integer("filters", 1) if layer.kind == "convolutional" else channels
            if channels % layer.integer("groups", 1) or filters % layer.integer("groups", 1):
                raise layer.refusal(f"`groups` must divide both its {channels} inputs and its {filters} filters")
            return filters, (height + padding - size) // stride + 1, (width + padding - size) // stride + 1
        case "route":
            groups = layer.integer("groups", 1)
            if any(shape[0] % groups for shape in inputs) or layer.integer("group_id", 0, least=0) >= groups:
                raise layer.refusal("`groups` must divide its inputs, and `group_id` be one of them, from 0")
            return sum(shape[0] for shape in inputs) // groups, height, width
        case "upsample":
            stride = layer.integer("stride", 2)
            return channels, height * stride, width * stride
        case "reorg":
            stride = layer.integer("stride", 1)
            if channels % stride**2 or height % stride or width % stride:
                raise layer.refusal(f"stride={stride} does not divide its input of {width}x{height}x{channels}")
            return channels * stride**2, height // stride, width // stride
        case "yolo" | "region":
            needed = len(layer.anchors) * (layer.integer("classes", 20) + 5)
            if channels != needed:
                raise layer.refusal(f"its anchors and classes need filters={needed} just before it, not {channels}")
    return inputs[0]

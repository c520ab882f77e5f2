"""An ONNX graph while it is rewritten. Its weights stay arrays: protobuf would copy them at every step."""

import io
import itertools
import os
import warnings
from collections import Counter
from pathlib import Path
from typing import IO, Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from sequester.values import Floats, Ints
from sequester_worker.judges.runtimes.eager import OnPixels
from sequester_worker.judges.runtimes.sessions import weights_of

OPSET = 20
INLINE_BYTES = 1024  # shapes and the like must be in the graph's own file
ALIGNMENT = 64


class Graph:
    """Takes one image. `nodes` are in an order in which they can run."""

    def __init__(self, module: OnPixels) -> None:
        self.model = _traced(module)
        graph, state = onnx.shape_inference.infer_shapes(self.model).graph, module.state_dict()
        self.nodes: list[Any] = list(graph.node)
        self.input, self.outputs = graph.input[0], list(graph.output)
        self.weights: dict[str, Floats | Ints] = {given.name: state[given.name].numpy() for given in graph.input[1:]}
        values = [*graph.value_info, *graph.output]
        self.shapes = {value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim] for value in values}
        self._names = (f"rewritten.{number}" for number in itertools.count())
        self._fold_norms()

    def add(self, operator: str, *inputs: str | Floats | Ints, output: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        output = output or self.new_name()
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Floats | Ints) -> str:
        self.weights[name := self.new_name()] = value
        return name

    def new_name(self) -> str:
        return next(self._names)

    def write(self, path: Path) -> None:
        graph = helper.make_graph(self.nodes, "judge", [self.input], self.outputs)
        with weights_of(path).open("wb") as file:
            self._initialize(graph, file)
            file.flush()
            os.fsync(file.fileno())  # weights that a power cut had zeroed would still load
        versions = {"ir_version": self.model.ir_version, "opset_imports": self.model.opset_import}
        path.write_bytes(helper.make_model(graph, **versions).SerializeToString())

    def _initialize(self, graph: Any, file: IO[bytes]) -> None:
        """Give each graph its own weights, since ONNX Runtime does not optimize with those of an outer graph."""
        used = {name for node in graph.node for name in node.input}
        graph.initializer.extend(_tensor(name, self.weights[name], file) for name in sorted(used & self.weights.keys()))
        for node in graph.node:
            for attribute in node.attribute:
                if attribute.name == "body":
                    self._initialize(attribute.g, file)

    def _fold_norms(self) -> None:
        """Make each batch normalization part of the convolution before it."""
        uses = Counter(
            [*(name for node in self.nodes for name in node.input), *(output.name for output in self.outputs)]
        )
        convolutions = {node.output[0]: node for node in self.nodes if node.op_type == "Conv"}
        for norm in [node for node in self.nodes if node.op_type == "BatchNormalization"]:
            conv = convolutions.get(norm.input[0])
            if conv and uses[norm.input[0]] == 1 and {*conv.input[1:], *norm.input[1:]} <= self.weights.keys():
                kernel, *bias = (self.weights[name] for name in conv.input[1:])
                scale, shift, mean, variance = (self.weights[name] for name in norm.input[1:])
                scale = scale / np.sqrt(variance + attributes_of(norm)["epsilon"])
                folded = (kernel.T * scale).T, (sum(bias) - mean) * scale + shift
                conv.input[1:], conv.output[:] = map(self.constant, folded), norm.output
                self.nodes.remove(norm)


def attributes_of(node: Any) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _traced(module: OnPixels) -> Any:
    """Trace the module, with its weights as extra inputs. That takes seconds, and is safe at one fixed shape."""
    # A failing export prints its whole graph, and stdout may be carrying JSON.
    torch._C._jit_set_onnx_log_output_stream("stderr")
    pixels = torch.zeros(1, *module.size[::-1], 3, dtype=torch.uint8)
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        bare: dict[str, Any] = {"export_params": False, "do_constant_folding": False}
        torch.onnx.export(module, (pixels,), file, opset_version=OPSET, dynamo=False, **bare)
    return onnx.load_model_from_string(file.getvalue())


def _tensor(name: str, value: Floats | Ints, file: IO[bytes]) -> Any:
    if value.nbytes <= INLINE_BYTES:
        return numpy_helper.from_array(value, name)
    file.write(bytes(-file.tell() % ALIGNMENT))
    place = {"location": Path(file.name).name, "offset": file.tell(), "length": value.nbytes}
    file.write(np.ascontiguousarray(value).data)
    return onnx.TensorProto(
        name=name,
        dims=value.shape,
        data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[{"key": key, "value": str(setting)} for key, setting in place.items()],
    )

"""Lets several images share one pass over a network's large dense layers.

VGG's hold 500 MB, and reading them from memory takes a fifth of an image's time. The layers before them still
take one image at a time, which keeps their activations small.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from sequester_worker.judges.runtimes.graph import Graph, attributes_of

MIN_BYTES = 64 << 20  # more than a processor's cache holds
RESHAPING = ("GlobalAveragePool", "Flatten")  # all that they do to a single pixel


def share_dense_layers(graph: Graph) -> None:
    """Rewrite a graph that ends in large dense layers, so that it takes any number of images."""
    large = (at for at, node in enumerate(graph.nodes) if _is_dense(graph, node) and _is_large(graph, node))
    start = next(large, len(graph.nodes))
    body, head = graph.nodes[:start], graph.nodes[start:]
    if not (head and _is_chain(graph, head)):
        return
    [output], pixels = graph.outputs, graph.input
    features = helper.make_tensor_value_info(head[0].input[0], TensorProto.FLOAT, None)
    one_image = helper.make_graph(body, "one image", [pixels], [features])
    shape = [axis.dim_value for axis in pixels.type.tensor_type.shape.dim]
    graph.nodes = []
    graph.input = helper.make_tensor_value_info("images", TensorProto.UINT8, ["images", *shape[1:]])
    graph.outputs = [helper.make_tensor_value_info(output.name, TensorProto.FLOAT, None)]
    x = graph.add("Unsqueeze", graph.input.name, np.array([1]))
    x = graph.add("Flatten", graph.add("Scan", x, body=one_image, num_scan_inputs=1))
    for node in head:
        if _is_dense(graph, node):
            weights = graph.weights[node.input[1]]
            x = graph.add("Gemm", x, weights.reshape(len(weights), -1), *node.input[2:], transB=1)
        elif node.op_type not in RESHAPING:
            x = graph.add(node.op_type, x)
    graph.add("Identity", x, output=output.name)


def _is_dense(graph: Graph, node: Any) -> bool:
    """Return whether the node is a linear layer, or a convolution whose kernel is as large as its input."""
    if node.op_type not in ("Gemm", "Conv") or not set(node.input[1:]) <= graph.weights.keys():
        return False
    if node.op_type == "Gemm":
        return attributes_of(node) == {"alpha": 1, "beta": 1, "transB": 1}
    covers = graph.shapes.get(node.input[0]) == [1, *graph.weights[node.input[1]].shape[1:]]
    return covers and not any(attributes_of(node)["pads"])


def _is_large(graph: Graph, node: Any) -> bool:
    return graph.weights[node.input[1]].nbytes >= MIN_BYTES


def _is_chain(graph: Graph, head: list[Any]) -> bool:
    """Return whether these nodes lead straight to the only output, which is one row."""
    last = head[-1].output[0]
    return (
        all(_is_dense(graph, node) or node.op_type in ("Relu", *RESHAPING) for node in head)
        and all(after.input[0] == before.output[0] for before, after in pairwise(head))
        and [output.name for output in graph.outputs] == [last]
        and graph.shapes[last][:-1] == [1]
    )

"""Rewrites the 3x3 convolutions of an ONNX graph as Winograd's F(4x4, 3x3), with a quarter of the multiplications.

ONNX Runtime's direct convolution already runs at the processor's peak, so less arithmetic is the only way to go faster.
The three transforms are those of Toom-Cook multiplication, built from its interpolation points.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from sequester.values import Floats, Ints
from sequester_worker.judges.runtimes.graph import Graph, attributes_of

# Below either of these, the transforms cost more than they save.
MIN_CHANNELS = 128
MIN_MULTIPLICATIONS = 4e8
POINTS = np.array([0, 1, -1, 2, -0.5])
ONES = 7  # the product at the point (1, 1) counts once in every output, so it can carry the bias


def _evaluation(terms: int) -> Floats:
    """Return the matrix that evaluates a polynomial at each point, and at infinity."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


_INPUT, _KERNEL, _OUTPUT = np.linalg.inv(_evaluation(6)).T, _evaluation(3), _evaluation(4).T
INPUT, KERNEL, OUTPUT = (np.kron(matrix, matrix).astype(np.float32) for matrix in (_INPUT, _KERNEL, _OUTPUT))


class Transform(NamedTuple):
    """A feature map as one row of channels for each pixel, in any order, and a last row of zeros."""

    name: str
    rows: Ints  # height x width: each pixel's row


class Rewriter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._add = graph.add
        self.tables: dict[str, Transform] = {}
        self.as_table_only: set[str] = set()

    def rewrite(self) -> None:
        nodes, self.graph.nodes = self.graph.nodes, []
        for node in nodes:
            if table := self._on_tables(node):
                self.tables[node.output[0]] = table
                self.as_table_only.add(node.output[0])
            else:
                self._restore(node.input)
                self.graph.nodes.append(node)
        self._restore([output.name for output in self.graph.outputs])

    def _on_tables(self, node: Any) -> Transform | None:
        """Return the node's result as a table, if it has such a form. A run of such nodes never goes back to planes."""
        given = attributes_of(node)
        window = [given.get(key) for key in ("kernel_shape", "strides", "pads", "dilations")]
        if node.op_type == "Conv" and window == [[3, 3], [1, 1], [1, 1, 1, 1], [1, 1]] and given["group"] == 1:
            return self._convolution(node)
        if not node.input or node.input[0] not in self.as_table_only:
            return None
        name, rows = self.tables[node.input[0]]
        if node.op_type in ("Relu", "LeakyRelu"):
            return Transform(self._add(node.op_type, name, **given), rows)
        halves = window == [[2, 2], [2, 2], [0, 0, 0, 0], [1, 1]] and not np.mod(rows.shape, 2).any()
        if node.op_type == "MaxPool" and halves:
            parts = [self._add("Gather", name, np.append(rows[y::2, x::2], -1)) for y in (0, 1) for x in (0, 1)]
            return Transform(self._add("Max", *parts), np.arange(rows.size // 4).reshape(len(rows) // 2, -1))
        return None

    def _convolution(self, node: Any) -> Transform | None:
        source, kernel, *bias = node.input
        shape = self.graph.shapes.get(source, [])
        if len(shape) != 4 or shape[0] != 1 or kernel not in self.graph.weights:
            return None
        filters, channels = self.graph.weights[kernel].shape[:2]
        height, width = shape[2:]
        if min(filters, channels) < MIN_CHANNELS or 9 * filters * channels * height * width < MIN_MULTIPLICATIONS:
            return None
        name, rows = self._table(source)
        down, across = -(-height // 4), -(-width // 4)
        padded = np.pad(rows, [(1, 4 * down + 1 - height), (1, 4 * across + 1 - width)], constant_values=-1)
        tiles = np.lib.stride_tricks.sliding_window_view(padded, (6, 6))[::4, ::4].reshape(-1, 36)
        taps = self.graph.weights[kernel].transpose(2, 3, 1, 0).reshape(9, -1)
        kernels = (KERNEL @ taps).reshape(36, channels, filters)

        x = self._mix(INPUT, self._add("Gather", name, tiles.T), channels)
        # One product for each point, since ONNX Runtime packs only two-dimensional weights ahead of time.
        parts = [f"{x}.{point}" for point in range(36)]
        self.graph.nodes.append(helper.make_node("Split", [x], parts, num_outputs=36))
        products = [self._add("Gemm", parts[i], kernels[i], *(bias if i == ONES else [])) for i in range(36)]
        x = self._mix(np.pad(OUTPUT, [(0, 1), (0, 0)]), self._add("Concat", *products, axis=0), filters)
        rows = np.arange(16 * down * across).reshape(4, 4, down, across).transpose(2, 0, 3, 1)
        return Transform(x, rows.reshape(4 * down, 4 * across)[:height, :width])

    def _mix(self, matrix: Floats, points: str, channels: int) -> str:
        """Apply a transform to the 36 points of every tile at once."""
        x = self._add("MatMul", matrix, self._add("Reshape", points, np.array([36, -1])))
        return self._add("Reshape", x, np.array([-1, channels]))

    def _table(self, name: str) -> Transform:
        if name in self.tables:
            return self.tables[name]
        _, channels, height, width = self.graph.shapes[name]
        x = self._add("Reshape", self._add("Transpose", name, perm=[0, 2, 3, 1]), np.array([-1, channels]))
        x = self._add("Concat", x, np.zeros((1, channels), np.float32), axis=0)
        return Transform(x, np.arange(height * width).reshape(height, width))

    def _restore(self, names: list[str]) -> None:
        for name in sorted(self.as_table_only.intersection(names)):
            table = self.tables[name]
            x = self._add("Gather", table.name, table.rows[None])
            self._add("Transpose", x, output=name, perm=[0, 3, 1, 2])
            self.as_table_only.remove(name)

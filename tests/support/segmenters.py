"""A segmentation model whose masks are known."""

import onnx
from onnx import TensorProto, helper

from tests.support.masks import NAMES


def brightest_channel(folder, size=(64, 48), layout="nchw", chooses=False):
    """Write a model that gives each pixel the class of its brightest channel, and return its table."""
    shape = [1, 3, *size[::-1]] if layout == "nchw" else [1, *size[::-1], 3]
    node = helper.make_node("ArgMax", ["x"], ["y"], axis=1) if chooses else helper.make_node("Identity", ["x"], ["y"])
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    found = helper.make_tensor_value_info("y", TensorProto.INT64 if chooses else TensorProto.FLOAT, None)
    graph = helper.make_graph([node], "brightest", [given], [found])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "model.onnx"
    )
    (folder / "model.names").write_text(NAMES)
    files = {"weights": folder / "model.onnx", "class_names": folder / "model.names"}
    return {"kind": "onnx", "task": "segmentation", "channels": "rgb", "pixel_max": 1, "layout": layout} | files

"""A tiny ONNX image model, and the file that registers it."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RECIPE = 'file = "tiny.onnx"\nsize = [12, 8]\nmean = [0, 0, 0]\nstd = [1, 1, 1]\n'


def write_model(folder, recipe=RECIPE, name="tiny", scale=1, **saving):
    """Its vector is the mean of each channel. Returns the listing's path."""
    nodes = [
        helper.make_node("Mul", ["pixels", "scale"], ["scaled"]),
        helper.make_node("GlobalAveragePool", ["scaled"], ["means"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 3, 8, 12])],
        [helper.make_tensor_value_info("means", TensorProto.FLOAT, ["batch", 3, 1, 1])],
        [numpy_helper.from_array(np.full((3, 8, 12), scale, np.float32), "scale")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "tiny.onnx", **saving)
    (folder / "models.toml").write_text(f"[{name}]\n{recipe}")
    return folder / "models.toml"

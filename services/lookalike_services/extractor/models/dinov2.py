"""DINOv2-small (Oquab and others, 2023), at a size that trades a little detail for much speed."""

from pathlib import Path

import cv2
import numpy as np

from lookalike_services.arrays import Floats
from lookalike_services.extractor.features.dinov2 import SIDE
from lookalike_services.extractor.models.graph import Graph
from lookalike_services.extractor.models.transformer import (
    BLOCKS,
    Block,
    Weights,
    embed_patches,
    layer,
)

PATCH = 14
PIXEL_MEAN = (0.485, 0.456, 0.406)
PIXEL_DEVIATION = (0.229, 0.224, 0.225)


def build(weights: Weights, folder: Path) -> None:
    graph = Graph(np.uint8, (SIDE, SIDE, 3))
    projection = layer(weights, "embeddings.patch_embeddings.projection")
    positions = weights["embeddings.position_embeddings"][0]
    patches = embed_patches(graph, projection, _resized(positions[1:]), PIXEL_MEAN, PIXEL_DEVIATION)
    tokens = graph.op("Concat", weights["embeddings.cls_token"][0] + positions[0], patches, axis=0)

    *blocks, last = (_block(weights, f"encoder.layer.{number}") for number in range(BLOCKS))
    for block in blocks:
        tokens = block.apply(graph, tokens)
    norm = layer(weights, "layernorm")
    summary = graph.norm(last.apply(graph, tokens, only=0), norm)
    parts = [summary, graph.op("ReduceMean", graph.norm(tokens, norm), [0])]
    graph.save(
        graph.op("LpNormalization", graph.op("Concat", *parts, axis=0)), folder / "image.onnx"
    )


def _resized(positions: Floats) -> Floats:
    """The position embeddings of a square grid, interpolated to this one."""
    trained, across = round(len(positions) ** 0.5), SIDE // PATCH
    planes = positions.T.reshape(-1, trained, trained)
    resized = [
        cv2.resize(plane, (across, across), interpolation=cv2.INTER_CUBIC) for plane in planes
    ]
    return np.array(resized, np.float32).reshape(len(planes), -1).T


def _block(weights: Weights, name: str) -> Block:
    attention_gain, mlp_gain = (weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
    return Block(
        attention_norm=layer(weights, f"{name}.norm1"),
        query=layer(weights, f"{name}.attention.attention.query"),
        key=layer(weights, f"{name}.attention.attention.key"),
        value=layer(weights, f"{name}.attention.attention.value"),
        attention_output=layer(weights, f"{name}.attention.output.dense").times(attention_gain),
        mlp_norm=layer(weights, f"{name}.norm2"),
        mlp_hidden=layer(weights, f"{name}.mlp.fc1"),
        mlp_output=layer(weights, f"{name}.mlp.fc2").times(mlp_gain),
        gelu_approximation="none",
        scale_rows=False,
    )

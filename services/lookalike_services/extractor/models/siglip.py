"""The image and text towers of SigLIP base (Zhai and others, 2023)."""

from pathlib import Path

import numpy as np

from lookalike_services.extractor.features.siglip import SIDE, TOKENS
from lookalike_services.extractor.models.graph import Graph, Layer, Value
from lookalike_services.extractor.models.transformer import (
    BLOCKS,
    HEAD_WIDTH,
    Block,
    Weights,
    embed_patches,
    layer,
)


def build(weights: Weights, folder: Path) -> None:
    image, text = Graph(np.uint8, (SIDE, SIDE, 3)), Graph(np.int64, (TOKENS,))
    image.save(image_tower(image, weights), folder / "image.onnx")
    text.save(text_tower(text, weights), folder / "text.onnx")


def image_tower(graph: Graph, weights: Weights) -> Value:
    projection = layer(weights, "vision_model.embeddings.patch_embedding")
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    tokens = embed_patches(graph, projection, positions, mean=0.5, deviation=0.5)
    for block in _blocks(weights, "vision_model"):
        tokens = block.apply(graph, tokens)
    tokens = graph.norm(tokens, layer(weights, "vision_model.post_layernorm"))

    pooled = _pool(graph, weights, tokens)
    hidden = graph.norm(pooled, layer(weights, "vision_model.head.layernorm"))
    hidden = graph.dense(hidden, layer(weights, "vision_model.head.mlp.fc1"))
    hidden = graph.op("Gelu", hidden, approximate="tanh")
    hidden = graph.dense(hidden, layer(weights, "vision_model.head.mlp.fc2"))
    return graph.op("Add", pooled, hidden)


def _pool(graph: Graph, weights: Weights, tokens: Value) -> Value:
    """Attention with one learnt query. That is constant, so no token needs a key or a value."""
    name = "vision_model.head.attention"
    matrices, biases = weights[f"{name}.in_proj_weight"], weights[f"{name}.in_proj_bias"]
    query, key, value = map(Layer, np.split(matrices, 3), np.split(biases, 3), strict=True)
    probe = query.weight @ weights["vision_model.head.probe"].ravel() + query.bias
    by_head = (-1, HEAD_WIDTH, len(probe))
    sought = (probe[:, None] * key.weight).reshape(by_head).sum(axis=1) * HEAD_WIDTH**-0.5
    attention = graph.op("Softmax", graph.op("Gemm", sought, tokens, transB=1))
    mixed = graph.op("Unsqueeze", graph.op("MatMul", attention, tokens), [2])
    values = graph.op("Reshape", graph.op("MatMul", value.weight.reshape(by_head), mixed), [1, -1])
    return graph.dense(graph.op("Add", values, value.bias), layer(weights, f"{name}.out_proj"))


def text_tower(graph: Graph, weights: Weights) -> Value:
    positions = weights["text_model.embeddings.position_embedding.weight"]
    vocabulary = weights["text_model.embeddings.token_embedding.weight"].astype(np.float16)
    words = graph.op("CastLike", graph.op("Gather", vocabulary, graph.input), 0.0)
    tokens = graph.op("Add", words, positions)
    *blocks, last = _blocks(weights, "text_model")
    for block in blocks:
        tokens = block.apply(graph, tokens)
    summary = last.apply(graph, tokens, only=-1)
    summary = graph.norm(summary, layer(weights, "text_model.final_layer_norm"))
    return graph.dense(summary, layer(weights, "text_model.head"))


def _blocks(weights: Weights, tower: str) -> list[Block]:
    return [
        Block(
            attention_norm=layer(weights, f"{name}.layer_norm1"),
            query=layer(weights, f"{name}.self_attn.q_proj"),
            key=layer(weights, f"{name}.self_attn.k_proj"),
            value=layer(weights, f"{name}.self_attn.v_proj"),
            attention_output=layer(weights, f"{name}.self_attn.out_proj"),
            mlp_norm=layer(weights, f"{name}.layer_norm2"),
            mlp_hidden=layer(weights, f"{name}.mlp.fc1"),
            mlp_output=layer(weights, f"{name}.mlp.fc2"),
            gelu_approximation="tanh",
            scale_rows=True,
        )
        for name in (f"{tower}.encoder.layers.{number}" for number in range(BLOCKS))
    ]

"""The parts that all three towers share: patch embedding, and the pre-norm transformer block."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.models.graph import Graph, Layer, Value

HEAD_WIDTH = 64
BLOCKS = 12

type Weights = Mapping[str, Floats]


def layer(weights: Weights, name: str) -> Layer:
    return Layer(weights[f"{name}.weight"], weights[f"{name}.bias"])


def embed_patches(
    graph: Graph, projection: Layer, positions: Floats, mean: ArrayLike, deviation: ArrayLike
) -> Value:
    """Turns the graph's square RGB input into a token for each of the positions."""
    kernel = projection.weight.transpose(0, 2, 3, 1) / np.asarray(deviation)
    width, patch = kernel.shape[:2]
    across = round(len(positions) ** 0.5)
    # Normalizing the pixels is linear too, so it is folded into the projection.
    bias = projection.bias - (kernel * mean).sum(axis=(1, 2, 3)) + positions
    grid = graph.op("Reshape", graph.input, [across, patch, across, 3 * patch])
    patches = graph.op("Reshape", graph.op("Transpose", grid, perm=[0, 2, 1, 3]), [across**2, -1])
    folded = Layer(kernel.reshape(width, -1) / 255, bias)
    return graph.dense(graph.op("CastLike", patches, 0.0), folded)


@dataclass(frozen=True)
class Block:
    attention_norm: Layer
    query: Layer
    key: Layer
    value: Layer
    attention_output: Layer
    mlp_norm: Layer
    mlp_hidden: Layer
    mlp_output: Layer
    gelu_approximation: Literal["none", "tanh"]
    scale_rows: bool  # see `Graph.dense_int8`

    def apply(self, graph: Graph, tokens: Value, only: int | None = None) -> Value:
        """All the tokens after this block, or `only` one of them, at a sixth of the cost."""
        normed = graph.norm(tokens, self.attention_norm)
        query_tokens = normed
        if only is not None:
            tokens, query_tokens = graph.row(tokens, only), graph.row(normed, only)
        tokens = graph.op("Add", tokens, self._attend(graph, query_tokens, normed))
        hidden = self._dense(graph, graph.norm(tokens, self.mlp_norm), self.mlp_hidden)
        hidden = graph.op("Gelu", hidden, approximate=self.gelu_approximation)
        return graph.op("Add", tokens, self._dense(graph, hidden, self.mlp_output))

    def _attend(self, graph: Graph, query_tokens: Value, tokens: Value) -> Value:
        def by_head(rows: Value, projection: Layer) -> Value:
            split = graph.op("Reshape", self._dense(graph, rows, projection), [0, -1, HEAD_WIDTH])
            return graph.op("Transpose", split, perm=[1, 0, 2])

        queries, keys = by_head(query_tokens, self.query), by_head(tokens, self.key)
        logits = graph.op("FusedMatMul", queries, keys, transB=1, alpha=HEAD_WIDTH**-0.5)
        mixed = graph.op("MatMul", graph.op("Softmax", logits), by_head(tokens, self.value))
        joined = graph.op("Flatten", graph.op("Transpose", mixed, perm=[1, 0, 2]))
        return self._dense(graph, joined, self.attention_output)

    def _dense(self, graph: Graph, rows: Value, parameters: Layer) -> Value:
        return graph.dense_int8(rows, parameters, self.scale_rows)

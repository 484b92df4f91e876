"""Runs prepared graphs in this process."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.models.download import prepared_folder

_in_use: dict[str, tuple[Path, int]] = {}


def use(name: str, digest: str, cache: Path, threads: int = 1) -> None:
    """Chooses the prepared weights that the model runs with here. They load on first use."""
    _in_use[name] = prepared_folder(name, digest, cache), threads


def folder_in_use(name: str) -> Path:
    return _in_use[name][0]


def run(name: str, tower: str, one_input: NDArray[Any]) -> Floats:
    """The unit vector for one input. In a batch, int8 scales would tie each to the others."""
    folder, threads = _in_use[name]
    (vector,) = session(folder / f"{tower}.onnx", threads).run(None, {"input": one_input})
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


@cache
def session(graph: Path, threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads, when it would first report
    import onnxruntime  # a process that runs no model need not load it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads would otherwise spin on, on cores that the search is about to need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.dynamic_block_base", "4")  # evens out threads' work
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

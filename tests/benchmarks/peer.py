"""The usual way: Pillow, DINOv2-small in float32 at 224 px on ONNX Runtime, and no server."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

from lookalike_services.extractor.models import MODELS, dinov2
from lookalike_services.extractor.models.graph import Graph

CORES = len(os.sched_getaffinity(0))


class Peer:
    def __init__(self):
        model = MODELS["dinov2"]
        weights = load_file(
            hf_hub_download(model.repository, model.files[0], revision=model.revision)
        )
        with (
            tempfile.TemporaryDirectory() as folder,
            patch.object(dinov2, "SIDE", 224),
            patch.object(
                Graph, "dense_int8", lambda graph, rows, layer, *_: graph.dense(rows, layer)
            ),
        ):
            dinov2.build(weights, Path(folder))
            self._one_core, self._all_cores = (_session(folder, threads) for threads in (1, CORES))

    def embed(self, file):
        return _embed(self._all_cores, file)

    def embed_all(self, files):
        """One image on each core, which is faster than each image on all cores."""
        with ThreadPoolExecutor(CORES) as pool:
            return np.array(list(pool.map(lambda file: _embed(self._one_core, file), files)))


def _session(folder, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(f"{folder}/image.onnx", options)


def _embed(session, file):
    """The publisher's preprocessing: the short side to 256 px, and the middle 224."""
    photo = ImageOps.cover(Image.open(file).convert("RGB"), (256, 256))
    left, top = (photo.width - 224) // 2, (photo.height - 224) // 2
    pixels = np.asarray(photo.crop((left, top, left + 224, top + 224)))
    return session.run(None, {"input": pixels})[0][:384]

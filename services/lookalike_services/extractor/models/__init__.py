"""Pretrained models, turned from their published weights into int8 graphs for ONNX Runtime."""

from lookalike_services.extractor.models.download import MODELS, prepare
from lookalike_services.extractor.models.inference import folder_in_use, run, use

__all__ = ["MODELS", "folder_in_use", "prepare", "run", "use"]

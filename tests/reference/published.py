"""Runs the models with `transformers`, in an environment that has it and not this project.

Usage: python published.py INPUTS.npz OUTPUTS.npz
"""

import sys

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

DINOV2, SIGLIP = "facebook/dinov2-small", "google/siglip-base-patch16-224"


def normalized(pixels, mean, deviation):
    return torch.tensor((pixels / 255 - mean) / deviation, dtype=torch.float32).permute(0, 3, 1, 2)


def dinov2_outputs(inputs):
    model = AutoModel.from_pretrained(DINOV2, revision=str(inputs["dinov2_revision"]))
    usual, small = (
        normalized(inputs[name], (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        for name in ("usual_pixels", "small_pixels")
    )
    blocks = torch.stack(model(small, output_hidden_states=True).hidden_states[1:])
    return {"dinov2": model(usual).pooler_output, "dinov2_blocks": model.layernorm(blocks)}


def siglip_outputs(inputs):
    revision = str(inputs["siglip_revision"])
    model = AutoModel.from_pretrained(SIGLIP, revision=revision)
    tokenizer = AutoTokenizer.from_pretrained(SIGLIP, revision=revision)
    texts = inputs["texts"].tolist()
    tokens = tokenizer(texts, padding="max_length", truncation=True, return_tensors="pt").input_ids
    pixels = normalized(inputs["usual_pixels"], 0.5, 0.5)
    return {
        "tokens": tokens,
        "siglip_text": model.text_model(tokens).pooler_output,
        "siglip_image": model.vision_model(pixels).pooler_output,
    }


if __name__ == "__main__":
    with torch.no_grad():
        given = np.load(sys.argv[1])
        outputs = dinov2_outputs(given) | siglip_outputs(given)
    np.savez(sys.argv[2], **{name: tensor.numpy() for name, tensor in outputs.items()})

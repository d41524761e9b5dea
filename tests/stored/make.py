"""Saves what version 0.2.0 (commit b7d8559) stored. With that version installed:

python tests/stored/make.py
jupytext --to ipynb --output tests/stored/NAME.ipynb chapters/en/NAME.md  # in its checkout
"""

from pathlib import Path

import torch

import posenc
from posenc import EncoderDecoder, Transformer, ViT

SIZE = {"dim": 8, "heads": 2}
TOKENS = torch.tensor([[3, 1, 4, 1, 0, 2]])
IMAGES = torch.arange(64.0).sin().view(1, 1, 8, 8)
MODELS = {
    "sinusoidal": lambda: Transformer(5, posenc.Sinusoidal(4), placement="concat", **SIZE),
    "learned": lambda: Transformer(5, posenc.Learned(6, 8), placement="qkv", **SIZE),
    "rope": lambda: Transformer(5, posenc.Rotary(4, layout="halves"), causal=True, **SIZE),
    "alibi": lambda: Transformer(5, posenc.ALiBi(2), **SIZE),
    "t5": lambda: Transformer(5, posenc.T5Bias(2), **SIZE),
    "shaw": lambda: Transformer(5, posenc.Shaw(4, 2), causal=True, **SIZE),
    "transformer-xl": lambda: Transformer(5, posenc.TransformerXL(2, 4), **SIZE),
    "encoder-decoder": lambda: EncoderDecoder(5, posenc.T5Bias(2), **SIZE),
    "window": lambda: ViT(5, posenc.WindowBias(2, (2, 2)), **SIZE),
    "learned grid": lambda: ViT(5, posenc.LearnedGrid((2, 2), 8), **SIZE),
    "axial": lambda: ViT(5, posenc.AxialRotary(4, 2, layout="halves"), **SIZE),
    "fourier": lambda: ViT(5, posenc.Fourier(2, 8, seed=3), **SIZE),
    "learnable fourier": lambda: ViT(5, posenc.Fourier(2, 8, learnable=True), **SIZE),
}


def run(model):
    inputs = {Transformer: [TOKENS], EncoderDecoder: [TOKENS, TOKENS[:, :4]], ViT: [IMAGES]}
    return model(*inputs[type(model)]).detach()


if __name__ == "__main__":
    torch.manual_seed(0)
    saved = {}
    for name, make in MODELS.items():
        model = make()
        for parameter in model.parameters():
            parameter.data.normal_(0, 0.5)
        saved[name] = {"state": model.state_dict(), "output": run(model)}
    torch.save(saved, Path(__file__).with_name("models.pt"))

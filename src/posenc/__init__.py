"""Positional encodings for PyTorch: exact, fast, and short enough to read."""

from posenc.attention import attention, attention_weights
from posenc.cache import KVCache
from posenc.call import Call
from posenc.encodings.alibi import ALiBi
from posenc.encodings.base import GridEncoding, InputEncoding
from posenc.encodings.convolution import Convolution
from posenc.encodings.cope import CoPE
from posenc.encodings.family import sinusoidal_family
from posenc.encodings.fire import FIRE
from posenc.encodings.forgetting import Forgetting
from posenc.encodings.fourier import Fourier
from posenc.encodings.grid import SinusoidalGrid, axis_widths, sinusoidal_grid
from posenc.encodings.learned import Learned
from posenc.encodings.learned_grid import LearnedGrid
from posenc.encodings.linear_decay import LinearDecay
from posenc.encodings.relative import OffsetBias, ScoreEncoding, Terms
from posenc.encodings.rotary.axial import AxialRotary, MultimodalRotary
from posenc.encodings.rotary.layouts import convert_layout
from posenc.encodings.rotary.mixed import MixedRotary
from posenc.encodings.rotary.rerope import ReRoPE
from posenc.encodings.rotary.rope import Rotary
from posenc.encodings.rotary.scalings import (
    DynamicNTKScaling,
    LinearScaling,
    Llama3Scaling,
    LongRoPEScaling,
    NTKScaling,
    ProportionalScaling,
    Scaling,
    YaRNScaling,
)
from posenc.encodings.rotary.xpos import XPos
from posenc.encodings.shaw import Shaw
from posenc.encodings.sinusoidal import Sinusoidal, sinusoidal
from posenc.encodings.stages import AttentionEncoding, QueryKeyEncoding
from posenc.encodings.t5 import T5Bias
from posenc.encodings.timestep import Timestep, timestep_embedding
from posenc.encodings.transformer_xl import TransformerXL
from posenc.encodings.waves import frequencies
from posenc.encodings.window import WindowBias
from posenc.models import EncoderDecoder, PerLayer, Transformer, ViT
from posenc.positions import grid_positions

__all__ = [
    "FIRE",
    "ALiBi",
    "AttentionEncoding",
    "AxialRotary",
    "Call",
    "CoPE",
    "Convolution",
    "DynamicNTKScaling",
    "EncoderDecoder",
    "Forgetting",
    "Fourier",
    "GridEncoding",
    "InputEncoding",
    "KVCache",
    "Learned",
    "LearnedGrid",
    "LinearDecay",
    "LinearScaling",
    "Llama3Scaling",
    "LongRoPEScaling",
    "MixedRotary",
    "MultimodalRotary",
    "NTKScaling",
    "OffsetBias",
    "PerLayer",
    "ProportionalScaling",
    "QueryKeyEncoding",
    "ReRoPE",
    "Rotary",
    "Scaling",
    "ScoreEncoding",
    "Shaw",
    "Sinusoidal",
    "SinusoidalGrid",
    "T5Bias",
    "Terms",
    "Timestep",
    "Transformer",
    "TransformerXL",
    "ViT",
    "WindowBias",
    "XPos",
    "YaRNScaling",
    "attention",
    "attention_weights",
    "axis_widths",
    "convert_layout",
    "frequencies",
    "grid_positions",
    "sinusoidal",
    "sinusoidal_family",
    "sinusoidal_grid",
    "timestep_embedding",
]

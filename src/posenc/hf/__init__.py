"""Real checkpoints from Hugging Face: inspect, extend, measure and speed them up."""

from posenc.hf.atlas import atlas
from posenc.hf.extension import Extension, extend, extend_checkpoint
from posenc.hf.inspection import Report, inspect
from posenc.hf.measurement import Measurement, measure, measure_checkpoint, token_losses
from posenc.hf.parts import Part, Scheme
from posenc.hf.patching import patch

__all__ = [
    "Extension",
    "Measurement",
    "Part",
    "Report",
    "Scheme",
    "atlas",
    "extend",
    "extend_checkpoint",
    "inspect",
    "measure",
    "measure_checkpoint",
    "patch",
    "token_losses",
]

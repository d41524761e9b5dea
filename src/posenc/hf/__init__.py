"""Real checkpoints from Hugging Face: inspect, extend, measure and speed them up."""

from posenc.hf.extension import Extension, extend, extend_checkpoint
from posenc.hf.inspection import inspect
from posenc.hf.measurement import Measurement, measure, measure_checkpoint, token_losses
from posenc.hf.patching import patch

__all__ = [
    "Extension",
    "Measurement",
    "extend",
    "extend_checkpoint",
    "inspect",
    "measure",
    "measure_checkpoint",
    "patch",
    "token_losses",
]

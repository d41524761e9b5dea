"""Real checkpoints from Hugging Face: inspect, extend, measure and speed them up."""

from posenc.hf.inspection import inspect
from posenc.hf.patching import patch

__all__ = ["inspect", "patch"]

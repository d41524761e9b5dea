"""Real checkpoints from Hugging Face: inspect, extend, measure and speed them up."""

from posenc.hf.patching import patch

__all__ = ["patch"]

"""How far a language model really reads: its loss by position, and its recall of a passkey."""

from posenc.hf.measurement.checkpoint import measure_checkpoint
from posenc.hf.measurement.logits import token_losses
from posenc.hf.measurement.result import Measurement
from posenc.hf.measurement.run import measure

__all__ = ["Measurement", "measure", "measure_checkpoint", "token_losses"]

"""Lengthen a checkpoint: plan the new config, then carry it into a live model or its files."""

from posenc.hf.extension.checkpoint import extend_checkpoint
from posenc.hf.extension.live import extend
from posenc.hf.extension.plan import Extension

__all__ = ["Extension", "extend", "extend_checkpoint"]

"""Small models that take any scheme."""

from posenc.models.encoder_decoder import EncoderDecoder
from posenc.models.schemes import PerLayer
from posenc.models.transformer import Transformer
from posenc.models.vit import ViT

__all__ = ["EncoderDecoder", "PerLayer", "Transformer", "ViT"]

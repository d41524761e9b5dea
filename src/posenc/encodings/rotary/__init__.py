"""Rotary position embedding: the rotation, its scalings, its grids, and real configs."""

# Importing these enters them in `rope.KINDS`, where `Rotary.from_config` finds them.
from posenc.encodings.rotary import axial, variants  # noqa: F401

"""Refuse a whole matrix of scores that cannot fit, before the machine finds out the hard way."""

import torch

from posenc import runtime
from posenc.call import Call
from posenc.formula import Schemes

COPIES = 6  # of the scores, that the formula holds at its peak
SURELY_FITS = 2**28  # bytes


def check_room(call: Call, schemes: Schemes) -> None:
    """Raise if the formula, run on the whole call, would need more memory than the device has."""
    if runtime.tracing() or call.q.is_meta or not call.keys:
        return
    batch, heads, queries, _ = call.q.shape
    needed = batch * queries * call.keys * floats_per_pair(call, schemes) * max(4, call.q.itemsize)
    if needed > SURELY_FITS and needed > (total := memory_of(call.q.device)):
        whole = [type(scheme).__name__ for scheme in schemes if not scheme.in_pieces]
        way_out = f"set in_pieces = True on {whole[0]} if it allows" if whole else None
        raise ValueError(
            f"the whole matrix of {batch} × {heads} × {queries:,} × {call.keys:,} scores needs "
            f"about {needed / 1e9:,.0f} GB, but the device has {total / 1e9:,.0f} GB. Pass fewer "
            f"queries at a time, or {way_out or 'call attention with its default backend'}"
        )


def floats_per_pair(call: Call, schemes: Schemes) -> int:
    """About how many numbers the formula holds for each query and key."""
    return COPIES * call.q.shape[1] + sum(scheme.floats_per_pair(call) for scheme in schemes)


def memory_of(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    import psutil  # here, since few calls are large enough to ask

    return psutil.virtual_memory().total

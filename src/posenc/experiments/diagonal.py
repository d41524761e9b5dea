"""A rotary scheme for grids, used on a text."""

from dataclasses import replace

from torch import Tensor

from posenc.call import Call
from posenc.encodings.stages import LATER_STAGES, AttentionEncoding
from posenc.settings import overrides


class Diagonal(AttentionEncoding):
    """Give ``scheme`` the token at position ``n`` as the cell ``(n, n, ...)``, as M-RoPE does."""

    def __init__(self, scheme: AttentionEncoding) -> None:
        super().__init__()
        if not getattr(scheme, "axes", None) or overrides(scheme, AttentionEncoding, *LATER_STAGES):
            raise TypeError(
                "of the schemes for grids, only a rotary one such as AxialRotary can be laid "
                f"along a text; got {type(scheme).__name__}"
            )
        self.scheme = scheme
        self.dynamic, self.tokenwise = scheme.dynamic, scheme.tokenwise
        self.causal_only = scheme.causal_only

    def change_qk(self, q: Tensor, k: Tensor, call: Call) -> tuple[Tensor, Tensor]:
        assert self.scheme.axes is not None
        q_at, k_at = (at[..., None].expand(-1, -1, self.scheme.axes) for at in call.on_a_line())
        return self.scheme.change_qk(q, k, replace(call, q_at=q_at, k_at=k_at))

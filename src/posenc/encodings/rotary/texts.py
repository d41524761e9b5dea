"""How far each text of a call reaches. A text is a row of the batch, or a document within it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from posenc.call import Call
from posenc.positions import exact_device, in_float64


class Texts:
    """Takes numbers from tokens to their texts, as (batch or 1, texts), and back again.

    `queries` and `keys` hold the number of each token's text, or None if each row is one text.
    """

    def __init__(self, call: Call) -> None:
        self.device = exact_device(call.k.device)
        self.seen = None if call.seen is None else call.seen.to(self.device)
        self.queries: Tensor | None = None
        self.keys: Tensor | None = None
        if call.reordered is not None:
            order = call.order(self.device)
            ids, tokens = torch.cat([order.k_documents, order.q_documents], 1).sort(dim=1)
            numbers = F.pad((ids[:, 1:] != ids[:, :-1]).long(), (1, 0)).cumsum(1)  # 0, 1, 2, ...
            numbers = torch.zeros_like(tokens).scatter(1, tokens, numbers)
            self.keys, self.queries = numbers[:, : call.keys], numbers[:, call.keys :]
            self.count = numbers.shape[1]  # at most

    def highest(self, values: Tensor, tokens: Tensor | None) -> Tensor:
        """Each text's highest value, or -inf if it has none. `tokens` is `queries` or `keys`."""
        if tokens is None:
            return F.pad(values, (0, 1), value=-torch.inf).amax(1, keepdim=True)
        values, tokens = torch.broadcast_tensors(values, tokens)
        lowest = values.new_full((values.shape[0], self.count), -torch.inf)
        return lowest.scatter_reduce(1, tokens, values, "amax")

    def highest_seen(self, values: Tensor) -> Tensor:
        """The same over the keys that some query sees."""
        seen = values if self.seen is None else values.where(self.seen, -torch.inf)
        return self.highest(seen, self.keys)

    def spread(self, values: Tensor, tokens: Tensor | None) -> Tensor:
        """Each token's text's value, as (batch or 1, tokens or 1)."""
        return values if tokens is None else values.gather(1, tokens.expand(values.shape[0], -1))


def text_lengths(call: Call) -> tuple[Tensor, Tensor]:
    """The length of each query's text and of each key's: its highest position in use, plus one."""
    texts = Texts(call)
    q_at, k_at = (reach(at.to(texts.device)) for at in (call.q_positions, call.k_positions))
    # A query among the keys may be padding, like the slot that it stands on. One beyond is real.
    last_query = texts.highest(q_at, texts.queries)
    beyond = last_query > texts.highest(k_at, texts.keys)
    length = torch.where(beyond, last_query, texts.highest_seen(k_at)).clamp(min=0) + 1
    return texts.spread(length, texts.queries), texts.spread(length, texts.keys)


def reach(positions: Tensor) -> Tensor:
    """Each token's position, or the highest of its coordinates, in float64."""
    return in_float64(positions if positions.ndim == 2 else positions.amax(-1))

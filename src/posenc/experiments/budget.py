"""What is the same for every scheme in a comparison."""

from dataclasses import dataclass, fields

from posenc import validate

MULTIPLES = (1, 2, 4, 8)  # each model is tested at these multiples of its training length


@dataclass(frozen=True)
class Budget:
    """What every scheme gets: a causal ``Transformer`` of this size, trained this much.

    ``length`` is the training length, and ``longest`` the longest test, eight times that.
    """

    length: int = 32
    steps: int = 300
    batch: int = 32
    dim: int = 64
    heads: int = 4
    layers: int = 2
    lr: float = 0.01

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "lr":
                validate.whole(field.name, getattr(self, field.name))
        validate.number("lr", self.lr, above=0)
        if self.dim % self.heads:
            raise ValueError(f"heads must divide dim={self.dim}, got {self.heads}")

    @property
    def head_dim(self) -> int:
        return self.dim // self.heads

    @property
    def longest(self) -> int:
        return self.length * MULTIPLES[-1]

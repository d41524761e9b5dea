"""Which lengths to try, and the defaults that follow from them."""

from collections.abc import Iterable
from typing import Any

from posenc import validate

SHORTEST = 16
AFFORDABLE = 12_288  # one pass of a 135M model takes over a minute of one core
PLANNED_FOR = 8_192  # a model trained on more is treated as if trained on this
GUESS = 1_024  # for a model whose trained length is unknown


def default_lengths(trained: int | None, limit: int | None) -> list[int]:
    """From a quarter of the trained length to twice it, as far as the limit and patience allow."""
    base = min(trained or limit or GUESS, PLANNED_FOR)
    quarters = (1, 2, 4, 6, 8) if 2 * base <= AFFORDABLE else (1, 4, 6)
    lengths = {max(SHORTEST, base * n // 4) for n in quarters}
    if limit is not None and limit <= AFFORDABLE:
        lengths = {length for length in lengths if length < limit} | {limit}
    return sorted(lengths)


def checked_lengths(lengths: Any, limit: int | None) -> list[int]:
    given = lengths if isinstance(lengths, Iterable) and not isinstance(lengths, str) else [lengths]
    checked = sorted({validate.whole("each length", length, SHORTEST) for length in given})
    if not checked:
        raise ValueError("lengths is empty; give one or more, or None for the defaults")
    if limit is not None and checked[-1] > limit:
        raise ValueError(
            f"this model takes at most {limit:,} tokens, so it cannot be measured at "
            f"{checked[-1]:,}. Lengthen it first with posenc extend"
        )
    return checked


def default_depths(longest: int) -> list[float]:
    return [0.1, 0.5, 0.9] if longest <= PLANNED_FOR else [0.1, 0.9]


def default_window(longest: int, trained: int | None) -> int:
    """Short beside both the text and what the model knows, so that the control is a safe one."""
    return max(SHORTEST // 2, min(longest // 4, (trained or longest) // 4, 1024))


def default_width(longest: int) -> int:
    """A power of two that cuts the text into 8 to 15 bins, or as near as the masks allow."""
    return max(8, 2 ** (longest.bit_length() - 4))

"""Sliding windows in families without RoPE. They hide far keys, whatever encodes position."""

from collections.abc import Sequence

from posenc import validate
from posenc.hf.inspection.table import Values

WINDOW_KEYS = {"attention_window", "local_radius", "attention_types", "window_size", "block_size"}


def windows(values: Values, stack: str, depth: int) -> dict[int, tuple[int, ...]]:
    """The layers that have each window: the keys that a query sees on one side, itself included."""
    each = _of_each_layer(values, stack, depth)
    sizes = dict.fromkeys(size for size in each if size is not None)
    return {size: tuple(i for i, other in enumerate(each) if other == size) for size in sizes}


def _of_each_layer(values: Values, stack: str, depth: int) -> Sequence[int | None]:
    match values.config["model_type"], stack:
        case ("longformer", _) | ("led", "encoder"):
            given = values.get("attention_window")
            widths = given if isinstance(given, (list, tuple)) else [given] * depth
            return [validate.whole("attention_window", width) // 2 + 1 for width in widths]
        case "longt5", "encoder":
            return [values.whole("local_radius") + 1] * depth
        case "gpt_neo", _:
            try:
                pattern = values.get("attention_types")
                kinds = [kind for some, times in pattern for kind in some * min(times, depth)]
            except (TypeError, ValueError):
                raise ValueError(
                    f'attention_types must be like [[["global", "local"], 6]], got {pattern!r:.60}'
                ) from None
            return [values.whole("window_size") if kind == "local" else None for kind in kinds]
    return []

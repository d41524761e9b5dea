"""The longest input that runs, and the rule that gives it from a config."""

import re
from collections.abc import Iterator

from posenc.hf.inspection.limits import longest
from posenc.hf.inspection.table import Values
from survey.models_carriers import tensors
from survey.models_sizes import LENGTH_KEY
from survey.models_stacks import Stack
from survey.tiny import Keys

FURTHEST = 6000  # attention over more tokens takes too long to try


def measured(stack: Stack) -> int | None:
    """The last length before one that fails, or None if even a long input runs."""
    good = stack.short()
    held = [*stack.model.buffers(), *(value for *_, value in tensors(stack.modules()))]
    rows = max((max(value.shape, default=0) for value in held), default=0)
    far = min(max(300, rows + 8), FURTHEST) if stack.unit in ("tokens", "frames") else 4 * good
    while stack.runs(bad := 2 * good):
        if (good := bad) >= far:
            return None
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if stack.runs(middle) else (good, middle)
    return good


def rules(config: Keys) -> Iterator[Keys]:
    """The ways in which a limit might follow from a config, simplest first."""
    for key in config:
        if key == "image_size" or (type(config[key]) is int and re.fullmatch(LENGTH_KEY, key)):
            yield from ({"key": key}, {"key": key, "times": 2})
            yield from ({"key": key, "reserved": rows} for rows in (1, 2))
            if type(config.get("pad_token_id")) is int:
                yield {"key": key, "reserved": 1, "after": "pad_token_id"}
            if "attention_window" in config:
                yield {"key": key, "multiple": "attention_window"}
            for stride in ("patch_size", "time_stride"):
                if type(config.get(stride)) is type(config.get("patch_size")) is int:
                    yield {"key": key, "patch": "patch_size", "stride": stride}


def limit(stack: Stack, other: Stack) -> Keys | str:
    """The rule that fits two models of different lengths, or else "none" or "unknown"."""
    found = [(vars(each.model.config), measured(each)) for each in (stack, other)]
    if all(length is None for _, length in found):
        return "none"
    for rule in rules(found[0][0]):
        if all(longest(rule, Values(config, {}, {}).whole) == n for config, n in found):
            length = stack.short()
            if not stack.runs(length // 2):
                rule["exact"] = True
            if stack.unit == "pixels" and _interpolates(stack, 2 * length):
                rule["interpolates"] = True
            return rule
    return "unknown"


def _interpolates(stack: Stack, length: int) -> bool:
    try:
        return stack.runs(length, interpolate_pos_encoding=True)
    except TypeError:
        return False

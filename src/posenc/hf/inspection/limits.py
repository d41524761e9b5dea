"""The longest input that a model takes, by the rule that the survey found for its family."""

from collections.abc import Callable, Mapping
from typing import Any

Rule = Mapping[str, Any]


def nominal(rule: Rule, value: Callable[[str], int]) -> int:
    """The length that the table was made for. Its rows are not its length."""
    # RoBERTa counts from the row after its padding token's; Whisper has a row for two frames.
    reserved = rule.get("reserved", 0) + (value(rule["after"]) if "after" in rule else 0)
    return value(rule["key"]) * rule.get("times", 1) - reserved


def longest(rule: Rule, value: Callable[[str], int]) -> int:
    """The most that runs. Some models drop the pixels or frames that do not fill a patch."""
    length = nominal(rule, value)
    if "multiple" in rule:  # LED pads a text to whole windows first
        return length - length % value(rule["multiple"])
    if "patch" not in rule:
        return length
    patch, stride = value(rule["patch"]), value(rule["stride"])
    patches = (length - patch) // stride + 1
    return patches * stride + patch - 1
